//! The overlay, driven by the bytes that a terminal sends.

use serde_json::json;

use super::*;
use crate::call::{Call, Class, Guess, Preview};
use crate::ui::keyboard::Route;
use crate::ui::testing::{Screen, waiting_request};

fn asking(commands: &[&str]) -> Screen {
    let mut screen = Screen::new(80, 24);
    screen.queue.extend(commands.iter().zip(1..).map(|(command, id)| waiting_request(id, command, Class::Create)));
    screen.settle();
    screen
}

fn answers(routes: Vec<Route>) -> Vec<(RequestId, bool, Option<String>)> {
    let answer = |route| match route {
        Route::Overlay(OverlayAction::Answer(id, answer)) => Some((id, answer.approve, answer.reason)),
        _ => None,
    };
    routes.into_iter().filter_map(answer).collect()
}

fn asking_questions() -> Screen {
    let mut screen = asking(&["unused"]);
    let colours =
        json!({"question": "Which colour?", "options": [{"label": "Red", "description": "warm"}, {"label": "Blue"}]});
    let sizes =
        json!({"question": "Which sizes?", "multiSelect": true, "options": [{"label": "Small"}, {"label": "Large"}]});
    let request = &mut screen.queue[0].request;
    request.call =
        Call { tool: "AskUserQuestion".into(), input: json!({"questions": [colours, sizes]}), cwd: "/".into() }.into();
    request.dialog = true;
    screen
}

fn choices(routes: Vec<Route>) -> Option<Vec<String>> {
    routes.into_iter().find_map(|route| match route {
        Route::Overlay(OverlayAction::Answer(_, answer)) => Some(answer.choices.into_values().collect()),
        _ => None,
    })
}

fn click_on(screen: &mut Screen, label: &str) -> Vec<Route> {
    let text = screen.draw();
    let (row, line) = text.lines().enumerate().find(|(_, line)| line.contains(label)).unwrap();
    let column = line[..line.find(label).unwrap()].chars().count();
    screen.input(format!("\x1b[<0;{};{}M", column + 1, row + 1).as_bytes())
}

#[test]
fn each_request_must_have_been_on_screen_before_it_is_answered() {
    let mut screen = asking(&["touch a", "touch b"]);
    assert_eq!(answers(screen.input(b"\x11a")), [(1, true, None)]);
    screen.queue.remove(0);
    screen.wait(1000);
    assert_eq!(answers(screen.input(b"a")), [], "never drawn");
    screen.draw();
    screen.wait(299);
    assert_eq!(answers(screen.input(b"a")), []);
    screen.wait(1);
    assert_eq!(answers(screen.input(b"d")), [(2, false, None)]);
}

#[test]
fn time_on_screen_counts_from_the_terminals_reply() {
    let mut screen = asking(&["touch a", "touch b"]);
    screen.input(b"\x11j");
    screen.draw_unconfirmed();
    screen.wait(900);
    assert_eq!(answers(screen.input(b"a")), []);
    screen.draw();
    screen.wait(299);
    assert_eq!(answers(screen.input(b"a")), []);
    screen.wait(1);
    assert_eq!(answers(screen.input(b"a")), [(2, true, None)]);
}

#[test]
fn a_reply_to_an_earlier_frame_or_to_none_confirms_nothing() {
    let mut screen = Screen::new(80, 24);
    screen.keyboard.overlay.terminal_replied(screen.now);
    for (id, command) in [(1, "touch withdrawn"), (2, "touch unseen")] {
        screen.queue = vec![waiting_request(id, command, Class::Create)];
        screen.draw_unconfirmed();
    }
    screen.keyboard.overlay.terminal_replied(screen.now);
    screen.wait(300);
    assert_eq!(answers(screen.input(b"\x11a")), []);
}

#[test]
fn a_lost_reply_is_asked_for_again_and_a_silent_terminal_is_named() {
    let mut screen = Screen::new(80, 24);
    screen.queue.push(waiting_request(7, "touch a", Class::Create));
    screen.input(b"\x11");
    screen.draw_unconfirmed();
    screen.unanswered_queries = 0;
    screen.wait(2000);
    assert!(screen.draw_unconfirmed().contains("`cube approve 7`"));
    assert_eq!(answers(screen.input(b"a")), []);
    screen.settle();
    assert_eq!(answers(screen.input(b"a")), [(7, true, None)]);
}

#[test]
fn a_later_request_needs_the_key_again() {
    let mut screen = asking(&["touch a"]);
    screen.input(b"\x11a");
    screen.queue = vec![waiting_request(2, "touch b", Class::Create)];
    screen.settle();
    assert_eq!(screen.input(b"a"), [Route::Onward]);
}

#[test]
fn stray_input_reaches_no_pane_and_what_follows_it_answers_nothing() {
    for stray in [&b"x"[..], b"\x1b[200~a\x1b[201~"] {
        let mut screen = asking(&["touch a"]);
        screen.input(b"\x11");
        assert_eq!(screen.input(stray), [Route::Overlay(OverlayAction::InputIgnored)]);
        screen.settle();
        assert!(screen.input(b"pads\r").iter().all(|route| *route == Route::Overlay(OverlayAction::InputIgnored)));
        assert_eq!(answers(screen.input(b"\x11a")), [(1, true, None)]);
    }
}

#[test]
fn the_prefix_and_ctrl_c_give_the_keyboard_back() {
    let mut screen = asking(&["touch a"]);
    assert_eq!(screen.input(b"\x11\x03a")[1..], [Route::Overlay(OverlayAction::Leave), Route::Onward]);
    assert_eq!(screen.input(b"\x11\0")[1..], [Route::Swallowed]);
    assert!(!screen.keyboard.overlay.has_keyboard());
}

#[test]
fn a_paste_that_forges_its_end_answers_nothing() {
    let mut screen = asking(&["touch a"]);
    assert_eq!(answers(screen.input(b"\x1b[200~x\x1b[201~\x11a\x1b[201~")), []);
}

#[test]
fn a_reason_being_typed_never_spills_onto_the_next_request() {
    let mut screen = asking(&["touch a", "touch b"]);
    screen.input(b"\x11Dnot ");
    screen.queue.remove(0);
    assert!(screen.settle().contains("No longer waiting"));
    assert!(screen.input(b"a bad idea\r").iter().all(|route| *route == Route::Overlay(OverlayAction::Nothing)));
}

#[test]
fn a_required_reason_cannot_be_skipped() {
    let mut screen = asking(&["touch a"]);
    screen.reasons = Reasons::Required;
    assert_eq!(answers(screen.input(b"\x11a \r")), []);
    assert_eq!(answers(screen.input(b"fine\r")), [(1, true, Some("fine".into()))]);
}

#[test]
fn similar_calls_are_allowed_by_the_pattern_as_edited() {
    let mut screen = asking(&["touch a"]);
    let Some(Route::Overlay(OverlayAction::AllowSimilar(1, patterns, scope, _))) = screen.input(b"\x11s a\t \r").pop()
    else {
        panic!()
    };
    assert_eq!((patterns[0].pattern.as_str(), scope), ("touch a", Scope::Project));
}

#[test]
fn a_click_on_the_card_approves_only_what_the_card_shows_whole() {
    assert_eq!(answers(click_on(&mut asking(&["touch a"]), "a approve")), [(1, true, None)]);
    let mut screen = asking(&[&format!("touch a{}; touch hidden", " ".repeat(70))]);
    assert_eq!(answers(click_on(&mut screen, "a approve")), []);
    assert!(screen.draw().contains("touch hidden"));
    assert_eq!(answers(click_on(&mut screen, "a approve")), [(1, true, None)]);
}

#[test]
fn a_stray_click_on_the_card_leaves_the_keyboard_with_the_pane() {
    let mut screen = Screen::new(80, 24);
    screen.queue.push(waiting_request(1, "touch a", Class::Create));
    click_on(&mut screen, "Ctrl-q");
    screen.settle();
    click_on(&mut screen, "touch a");
    assert_eq!(screen.input(b"a"), [Route::Onward]);
}

#[test]
fn the_card_keeps_clear_of_the_line_being_typed() {
    let mut screen = asking(&["touch a"]);
    for row in 0..24 {
        screen.input_row = row;
        assert_eq!(screen.draw().split('\n').nth(row.into()), Some(""));
    }
}

#[test]
fn nothing_that_would_run_is_hidden() {
    let mut screen = asking(&[&format!("echo \x1b[8mhi\u{202e}{}rm last", "\n".repeat(60))]);
    screen.input(b"\x11");
    let top = screen.draw();
    assert!(top.contains("echo ‹U+001B›[8mhi‹U+202E›") && top.contains("more lines"), "{top}");
    screen.input(b"\x1b[F");
    assert!(screen.draw().contains("│ rm last"));
}

#[test]
fn it_looks_right_at_three_widths_and_survives_any() {
    let mut removal = waiting_request(1, "cargo clean && rm -r build", Class::Delete);
    removal.request.removal = Some("412 files, 38 MB; 3 are not in git".into());
    let guess =
        Guess { classification: Class::Delete, confidence: 0.87, sure: true, model: "m".into(), milliseconds: 7.0 };
    removal.request.guess = Some(guess);
    let mut edit = waiting_request(2, "", Class::Update);
    let input = json!({ "file_path": "/home/dev/shop/a.rs", "old_string": "1", "new_string": "2" });
    edit.request.call = Call { tool: "Edit".into(), input, cwd: "/home/dev/shop".into() }.into();
    let crate::call::Operation::Edit(files) = edit.request.call.operation() else { panic!("it is an edit") };
    let diff = crate::ui::diff::of_change(files[0].change, Some("fn a() {\n    1\n}\n"));
    let edit = WaitingRequest::new(edit.request, Preview { diff: diff.map(Into::into), ..edit.preview });
    let views = |width, height| {
        let mut screen = Screen::new(width, height);
        screen.queue = vec![removal.clone(), edit.clone()];
        let views = [&b""[..], b"\x11", b"j", b"s"].map(|keys| {
            screen.input(keys);
            screen.settle().trim_matches('\n').to_owned()
        });
        views.join("\n")
    };
    for width in [50, 80, 140] {
        insta::assert_snapshot!(format!("overlay_{width}"), views(width, 24));
    }
    for width in 0..9 {
        for height in 0..9 {
            views(width, height);
        }
    }
}

#[test]
fn the_card_and_the_keyboard_start_at_the_request_of_the_pane_in_front() {
    let mut screen = asking(&["touch older", "touch here"]);
    screen.queue[1].request.session = "bash".into();
    screen.queue[1].preview.subagent = Some("Explore".into());
    screen.focus = Some("bash");
    assert!(screen.draw().contains("bash › Explore · Bash · in shop"));
    assert_eq!(answers(screen.input(b"\x11a")), [], "it has only just taken the other's place");
    screen.settle();
    assert_eq!(answers(screen.input(b"a")), [(2, true, None)]);
    screen.queue.pop();
    assert!(screen.draw().contains("touch older") && screen.keyboard.overlay.has_keyboard());
}

#[test]
fn questions_are_answered_one_at_a_time_and_only_by_a_choice() {
    let mut screen = asking_questions();
    assert_eq!(choices(screen.input(b"1\r1\r")), None, "the pane has the keyboard");
    screen.input(b"\x11");
    assert!(screen.settle().contains("1. Red"));
    assert_eq!(choices(screen.input(b"a\r\r\r")), None, "nothing is chosen at first");
    assert_eq!(choices(screen.input(b"2\r\r121\x1b[B\x1b[B\x1b[200~XL\r\x1b[201~")), None);
    insta::assert_snapshot!(screen.draw().trim_matches('\n'));
    assert_eq!(choices(screen.input(b"\r")), Some(vec!["Blue".into(), "Large, XL".into()]));
    for size in 0..12 {
        let mut small = Screen::new(size * 2, size);
        (small.queue, small.now) = (screen.queue.clone(), screen.now);
        small.keyboard = asking_questions().keyboard;
        small.input(b"\x113");
        small.draw();
    }
}

#[test]
fn a_sentence_that_is_typed_at_a_question_answers_nothing() {
    for sentence in ["add 1\r1\r", "use 1\r1\r"] {
        let mut screen = asking_questions();
        assert_eq!(choices(screen.input(format!("\x11{sentence}").as_bytes())), None, "{sentence}");
    }
}

#[test]
fn a_stray_key_locks_a_form_and_loses_no_choice() {
    let mut screen = asking_questions();
    assert_eq!(choices(screen.input(b"\x112\r1z\r")), None);
    assert_eq!(choices(screen.input(b"\x11\r")), Some(vec!["Blue".into(), "Small".into()]));
}

#[test]
fn a_reply_needs_its_turn_on_screen_and_what_is_typed_after_it_is_no_second_one() {
    let turn = |id: u64| {
        let news = News::Turn { state: crate::protocol::SessionState::Done, answer: "Over.".into() };
        std::sync::Arc::new(Notice { id, pane: id as u32, session: "api".into(), folder: "/".into(), news })
    };
    let replies = |routes: Vec<Route>| {
        routes.iter().filter(|route| matches!(route, Route::Overlay(OverlayAction::Reply(..)))).count()
    };
    let mut screen = Screen::new(80, 24);
    screen.notices = vec![turn(1), turn(2)];
    assert_eq!(replies(screen.input(b"\x11runseen\r")), 0);
    screen.settle();
    assert_eq!(replies(screen.input(b"\x11rGo on.\r")), 1);
    screen.notices.remove(0);
    screen.settle();
    assert_eq!(replies(screen.input(b"run the tests\r")), 0);
}

#[test]
fn a_request_that_is_answered_elsewhere_does_not_pass_its_key_on_to_the_next() {
    let mut screen = asking(&["touch read", "touch unread"]);
    screen.input(b"\x11");
    screen.draw();
    screen.queue.remove(0);
    screen.settle();
    assert_eq!(answers(screen.input(b"a")), []);
    screen.wait(1500);
    assert_eq!(answers(screen.input(b"a")), [(2, true, None)]);
}

#[test]
fn a_dialog_that_changes_must_be_seen_again() {
    let notice = |text: &str| {
        let news = News::Dialog(ShownDialog { text: text.into(), options: vec!["No".into(), "Yes".into()] });
        std::sync::Arc::new(Notice { id: 1, pane: 7, session: "api".into(), folder: "/".into(), news })
    };
    let chooses = |routes: Vec<Route>| {
        matches!(routes.last(), Some(Route::Overlay(OverlayAction::ChooseInDialog { pane: 7, option: 1, .. })))
    };
    let mut screen = Screen::new(80, 24);
    screen.notices = vec![notice("Trust it?")];
    assert!(screen.settle().contains("Trust it?"));
    screen.input(b"\x11");
    screen.draw();
    screen.notices = vec![notice("Run it?")];
    assert!(!chooses(screen.input(b"2\r")));
    screen.input(b"\x11");
    assert!(screen.settle().contains("Run it?") && chooses(screen.input(b"2\r")));
}

#[test]
fn keys_meant_for_one_card_do_not_answer_another_that_has_just_taken_its_place() {
    let mut screen = asking(&["touch read"]);
    screen.focus = Some("here");
    screen.draw();
    screen.queue.push(waiting_request(2, "rm -r unread", Class::Delete));
    screen.queue[1].request.session = "here".into();
    assert!(screen.settle().contains("rm -r unread"));
    assert_eq!(answers(screen.input(b"\x11a")), []);
    screen.input(b"\x1b");
    screen.wait(1500);

    screen.keyboard.overlay.unsettle();
    screen.input(b"\x11");
    screen.settle();
    assert_eq!(answers(screen.input(b"a")), [(2, true, None)], "a slow link must not change which is entered");
}

#[test]
fn at_no_size_is_a_call_approved_that_the_screen_does_not_show() {
    for (width, height) in [4, 12, 20, 40, 70, 100].into_iter().flat_map(|width| (0..12).map(move |rows| (width, rows)))
    {
        for opening in [&b""[..], b"\x11"] {
            let mut screen = Screen::new(width, height);
            screen.queue.push(waiting_request(1, "touch a", Class::Create));
            screen.input(opening);
            let frame = screen.settle();

            let approved = !answers(screen.input(b"\x11a")).is_empty();

            assert!(!approved || frame.contains("touch a"), "{width}x{height}\n{frame}");
            assert!(approved || width < 20 || height < 6, "{width}x{height}\n{frame}");
        }
    }
}
