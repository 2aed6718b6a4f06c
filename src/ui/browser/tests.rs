//! Drives the browser and the cost view over a real audit, as the server does.

use std::path::Path;
use std::time::Duration;

use serde_json::json;
use tempfile::TempDir;
use terminput::{KeyEvent, ScrollDirection};

use super::*;
use crate::audit::Audit;
use crate::audit::tests::{Recording, minutes_ago, now, scratch};
use crate::call::{Call, Class, Guess, Tokens, Usage};
use crate::ui::costs::CostView;
use crate::ui::dialog::Progress;

const SIZES: [(u16, u16); 3] = [(40, 16), (80, 24), (140, 36)];

/// Draws away from the corner, as a split would, and checks that nothing spills out.
fn draw((width, height): (u16, u16), render: impl FnOnce(Rect, &mut Buffer)) -> String {
    let area = Rect::new(3, 2, width, height);
    let mut buffer = Buffer::empty(Rect::new(0, 0, width + 6, height + 4));
    render(area, &mut buffer);
    assert!(
        buffer.area.positions().all(|at| area.contains(at) || buffer[at] == Default::default()),
        "{width}x{height}"
    );
    let line = |row: Rect| row.positions().map(|at| buffer[at].symbol()).collect::<String>().trim_end().to_owned();
    area.rows().map(line).collect::<Vec<_>>().join("\n")
}

fn key(name: &str) -> Event {
    let named =
        [("Enter", KeyCode::Enter), ("Esc", KeyCode::Esc), ("Down", KeyCode::Down), ("PgDn", KeyCode::PageDown)];
    let code = named.iter().find(|(known, _)| *known == name).map(|(_, code)| *code);
    Event::Key(KeyEvent::new(code.unwrap_or_else(|| KeyCode::Char(name.parse().unwrap()))))
}

struct Driver {
    browser: Browser,
    audit: Audit,
    _folder: TempDir,
}

impl Driver {
    /// A day of reads, and then calls of every kind.
    fn new(reads: i64) -> Self {
        let (_folder, audit) = scratch();
        for number in 1..=reads {
            let left = reads - number;
            Recording {
                time: minutes_ago(20 + left * left % 900 / 3 + left),
                ..Recording::bash(&format!("cat notes/{number}.md"))
            }
            .record(&audit);
        }
        let edit =
            json!({"file_path": "/home/dev/web/src/components/Header.tsx", "old_string": "a", "new_string": "b"});
        let edit = Call { tool: "Edit".into(), input: edit, cwd: "/home/dev/web".into() };
        let calls = [
            Recording {
                call: edit,
                session: "web",
                project: "/home/dev/web",
                class: Class::Update,
                ..Recording::bash("")
            }
            .decided(Decision::Skipped, Responder::Agent),
            Recording { class: Class::Create, ..Recording::bash("echo \x1b[2J\u{202e} > x\ntouch y") }
                .decided(Decision::Timeout, Responder::System),
            Recording {
                class: Class::Delete,
                took: Duration::from_millis(4200),
                ..Recording::bash("rm -rf build && git clean -fdx")
            }
            .decided(Decision::Denied, Responder::Overlay),
            Recording::waiting("cargo test --workspace"),
        ];
        let ids: Vec<_> = calls
            .into_iter()
            .zip([15, 9, 4, 0])
            .map(|(call, age)| Recording { time: minutes_ago(age), ..call }.record(&audit))
            .collect();
        let guess = Guess {
            classification: Class::Delete,
            confidence: 0.87,
            sure: true,
            model: "MiniLM".into(),
            milliseconds: 12.0,
        };
        audit.set_guess(ids[2], &guess).unwrap();
        rusqlite::Connection::open(audit.path()).unwrap().execute("UPDATE calls SET user = 'dev'", []).unwrap();
        audit.tidy().unwrap();
        Self { browser: Browser::default(), audit, _folder }
    }

    fn screen(&mut self, size: (u16, u16)) -> String {
        self.browser.show(self.audit.browse_at(&self.browser.query(), &now()).unwrap());
        draw(size, |area, buffer| self.browser.render(area, buffer, &Theme::default(), &now()))
    }

    fn send(&mut self, event: &Event) -> BrowserAction {
        self.screen(SIZES[1]);
        self.browser.handle(event)
    }

    fn press(&mut self, keys: &str) -> BrowserAction {
        let mut last_action = BrowserAction::None;
        for name in keys.split(' ') {
            last_action = self.send(&key(name));
        }
        last_action
    }

    fn mouse(&mut self, kind: MouseEventKind, text: &str) {
        let screen = self.screen(SIZES[1]);
        let at = screen
            .lines()
            .zip(0..)
            .find_map(|(line, row)| Some((line[..line.find(text)?].chars().count() as u16, row)));
        let (column, row) = at.unwrap_or_else(|| panic!("no {text} in\n{screen}"));
        self.send(&Event::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }));
    }

    fn listed(&mut self) -> Vec<RequestId> {
        self.screen(SIZES[1]);
        self.browser.rows().iter().map(|row| row.id).collect()
    }
}

fn costs() -> CostView {
    let (_folder, audit) = scratch();
    for (number, total_cost_usd) in (0..6).zip([12.4, 3.1, 0.52, 7.75, 1.3, 0.0066].map(Some)) {
        let (session, model) = [("app", "claude-opus-5-6"), ("web", "claude-haiku-5-5")][number % 2];
        let tokens = Some(Tokens { input: 1000, output: 50, cache_read: 130_000, cache_write: 200 });
        let sample =
            Usage { conversation: number.to_string(), model: model.into(), total_cost_usd, tokens, ..Usage::default() };
        let time = minutes_ago((5 - number as i64).pow(3) * 100);
        audit.record_cost_at(&sample, session, &session.into(), &Path::new("/home/dev").join(session), time).unwrap();
    }
    let mut view = CostView::default();
    view.show(audit.cost_report_at(&now()).unwrap());
    view
}

#[test]
fn each_view_at_three_widths() {
    let mut driver = Driver::new(400);
    let mut costs = costs();
    let all = |screen: &mut dyn FnMut((u16, u16)) -> String| {
        SIZES.map(|size| format!("{size:?}\n{}", screen(size))).join("\n\n")
    };
    insta::assert_snapshot!("list", all(&mut |size| driver.screen(size)));
    driver.press("j Enter");
    insta::assert_snapshot!("detail", all(&mut |size| driver.screen(size)));
    driver.press("Esc / r m Enter c");
    insta::assert_snapshot!("filters", all(&mut |size| driver.screen(size)));
    let mut cost_screen = |size| draw(size, |area, buffer| costs.render(area, buffer, &Theme::default(), &now()));
    insta::assert_snapshot!("costs", all(&mut cost_screen));
}

#[test]
fn no_size_panics_or_spills() {
    let mut driver = Driver::new(3);
    let mut costs = costs();
    let sizes = || {
        [0, 1, 2, 3, 5, 12, 30, 50, 76, 131]
            .into_iter()
            .flat_map(|width| [0, 1, 2, 3, 5, 19].map(|height| (width, height)))
    };
    for keys in ["j", "Enter", "Esc / 日", "Enter p", "Esc t Down Enter"] {
        driver.press(keys);
        for size in sizes() {
            driver.screen(size);
        }
    }
    for size in sizes() {
        draw(size, |area, buffer| costs.render(area, buffer, &Theme::default(), &now()));
    }
    assert_eq!(costs.handle(&key("G")), Progress::Open);
    assert_eq!(costs.handle(&key("q")), Progress::Cancelled);
}

#[test]
fn the_cursor_follows_new_calls_only_from_the_top() {
    let mut driver = Driver::new(0);
    let blocked = Recording::waiting("make clean").decided(Decision::Denied, Responder::Rule).record(&driver.audit);
    let newest = Recording::bash("ls").record(&driver.audit);
    assert_eq!(driver.press("r"), BrowserAction::MakeRule(newest));
    assert_eq!(driver.press("l"), BrowserAction::None);
    driver.press("j");
    for _ in 0..200 {
        Recording::bash("ls").record(&driver.audit);
    }
    assert_eq!(driver.press("l"), BrowserAction::LetThrough(blocked));
    assert_eq!(driver.press("g r"), BrowserAction::MakeRule(newest + 200));
}

#[test]
fn paging_reaches_every_call_and_both_ends() {
    let mut driver = Driver::new(400);
    let mut seen = String::new();
    for _ in 0..32 {
        seen += &driver.screen(SIZES[1]);
        driver.press("PgDn");
    }
    assert!((1..=400).all(|number| seen.contains(&format!("notes/{number}.md"))));
    assert_eq!(driver.press("g G k r"), BrowserAction::MakeRule(2));
}

#[test]
fn search_and_filters_narrow_as_they_are_typed() {
    let mut driver = Driver::new(2);
    assert_eq!(driver.press("/ c a"), BrowserAction::None);
    assert_eq!(driver.listed(), [6, 2, 1]);
    driver.press("r");
    assert_eq!(driver.listed(), [6]);
    for (keys, expected) in [
        ("Esc s w Enter", 3),
        ("x p w e b Enter", 3),
        ("x o e Enter", 3),
        ("x c d Enter", 5),
        ("x d w Enter", 6),
        ("x b s y Enter", 4),
    ] {
        driver.press(keys);
        assert_eq!(driver.listed(), [expected], "{keys}");
    }
    assert_eq!(driver.press("Esc"), BrowserAction::None);
    assert_eq!(driver.send(&Event::Paste("q\nr".into())), BrowserAction::None);
    assert!(driver.screen(SIZES[1]).contains("No call matches."));
    assert_eq!(driver.press("Esc Esc"), BrowserAction::Close);
}

#[test]
fn the_mouse_picks_filters_and_opens_calls() {
    let mut driver = Driver::new(9);
    let click = MouseEventKind::Down(MouseButton::Left);
    driver.mouse(MouseEventKind::Scroll(ScrollDirection::Down), "cargo");
    assert_eq!(driver.press("r"), BrowserAction::MakeRule(10));
    driver.mouse(click, "decision");
    driver.mouse(click, "approved");
    assert_eq!(driver.listed().len(), 9);
    driver.mouse(click, "notes/4.md");
    driver.mouse(click, "notes/4.md");
    assert_eq!(driver.browser.query().detail, Some(4));
}
