//! Fuzzes agents' text on its way to the audit and the screen, and the smaller formats that people and programs write.

use std::path::Path;

use crate::agent;
use crate::agent::claude::arguments::Arguments;
use crate::agent::claude::permissions::Permissions;
use crate::config::{Config, parse};
use crate::protocol::{Draft, FromHost, Message, Relay, SendAs, wire};
use crate::text::mask::mask;
use crate::text::{clip, clip_start, visible, wrap};
use crate::ui::keys::Keymap;
use crate::ui::theme::Theme;

const MAX_COLUMNS: usize = 12;
const ESCAPE: u8 = 0x1b;

pub fn text(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    // The fuzzer varies the width by varying the length.
    let columns = input.len() % (MAX_COLUMNS + 1);
    let masked = mask(&text);
    for shown in [clip(&masked, columns), clip_start(&masked, columns)] {
        assert_eq!(visible(&shown), shown);
    }
    assert_eq!(wrap(&text, columns).concat(), visible(&text.replace('\n', "")));

    let message = Message { text: text.into_owned(), send_as: SendAs::Prompt };
    for agent in agent::all() {
        let keystrokes = agent.keystrokes(&message, Draft::None);
        let escapes = keystrokes.iter().filter(|byte| **byte == ESCAPE).count();
        // The only escapes are the paste's own start and end.
        assert_eq!(escapes, 2);
        _ = agent.read_screen(&message.text);
        _ = agent.read_dialog(&message.text);
    }
}

pub fn settings(input: &[u8]) {
    let text = String::from_utf8_lossy(input);
    let file = Path::new("file");
    match parse::toml::<Config>(&text, file) {
        Ok(config) => drop(Keymap::new(&config.keys)),
        Err(error) => assert!(format!("{error:#}").contains("file"), "{error:#}"),
    }
    _ = parse::toml::<Theme>(&text, file);
    _ = Permissions::parse(&text, Some(file));
    _ = agent::default().decode_usage(input);
    _ = wire::is_tool_call(input);
    _ = Relay::take(&mut &*input);
    _ = serde_json::from_slice::<FromHost>(input);

    let words: Vec<_> = text.split(' ').map(String::from).collect();
    let relaunch = Arguments::parse(&words).for_relaunch(Some("conversation"), None);
    assert_eq!(Arguments::parse(&relaunch).value("--resume"), Some("conversation"));
    for agent in agent::all() {
        _ = agent.decode(input);
        _ = agent.invocation(&words);
        _ = agent.for_relaunch(&words, Some("conversation"), None);
    }
}
