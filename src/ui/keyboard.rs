//! Decides where one event from the user's terminal goes: to the overlay, to a command, or on to the pane.

use std::time::{Duration, Instant};

use terminput::Event;

use super::actions::Command;
use super::keys::{Key, Keymap};
use super::overlay::{Inbox, Overlay, OverlayAction, Reasons};

/// How long a resize key goes on working without the prefix.
const REPEAT_TIME: Duration = Duration::from_millis(600);

#[derive(Debug, PartialEq)]
pub enum Route {
    /// To whatever has the keyboard: a dialog, copy mode or the pane.
    Onward,
    Command(Command),
    /// A key with no prefix. It gives way to a dialog or a popup, which may have a use for it.
    Direct(Command),
    Overlay(OverlayAction),
    /// Nowhere: it is the prefix, or a key that cancels the prefix.
    Swallowed,
    /// After the prefix, a key that means nothing there.
    Unbound(Key),
}

#[derive(Default)]
pub struct Keyboard {
    pub overlay: Overlay,
    /// The prefix was the last key.
    pub prefixed: bool,
    repeat_until: Option<Instant>,
}

impl Keyboard {
    pub fn route(&mut self, event: &Event, keymap: &Keymap, inbox: Inbox, reasons: Reasons, now: Instant) -> Route {
        if let Some(action) = self.overlay.handle(event, keymap, inbox, reasons, now) {
            return Route::Overlay(action);
        }
        let Some(key) = Key::of(event) else {
            if matches!(event, Event::Paste(_)) {
                self.prefixed = false;
            }
            return Route::Onward;
        };
        let is_within_repeat_time = self.repeat_until.take().is_some_and(|until| now < until);
        // A key without a modifier may be typing that is meant for the pane, so it never repeats a resize.
        let may_repeat = is_within_repeat_time && !key.modifiers.is_empty();
        let follows_prefix = std::mem::take(&mut self.prefixed);
        let is_prefix = keymap.prefixes.contains(&key);
        let enters_overlay = key == keymap.enter_overlay;
        let direct = keymap.direct.action(key);
        match keymap.commands.action(key) {
            Some(resize @ Command::Resize(..)) if follows_prefix || may_repeat => {
                self.repeat_until = Some(now + REPEAT_TIME);
                Route::Command(resize)
            }
            Some(command) if follows_prefix => Route::Command(command),
            // This is how the keys that cube takes for itself can still be sent to a pane.
            _ if follows_prefix && (is_prefix || enters_overlay || direct.is_some()) => Route::Onward,
            _ if follows_prefix && Key::cancels(event) => Route::Swallowed,
            _ if follows_prefix => Route::Unbound(key),
            _ if enters_overlay => Route::Command(Command::Overlay),
            _ if is_prefix => {
                self.prefixed = true;
                Route::Swallowed
            }
            _ => direct.map_or(Route::Onward, Route::Direct),
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::super::testing::{Screen, waiting_request};
    use super::*;
    use crate::call::Class;

    #[derive(Debug, Clone)]
    enum Step {
        /// Bytes from the terminal, cut into reads of this size.
        Input(Vec<u8>, usize),
        Wait(u64),
        Ask,
        Withdraw,
    }

    fn step() -> impl Strategy<Value = Step> {
        let typed =
            "([adADsvgjkpqy1 é日\r\n\t\x7f]|\x1b|\x1b\\[[ABCD]|\x1b\\[13;2u|[ -~]){1,8}".prop_map(String::into_bytes);
        // A paste may hold anything, the keys that enter the overlay too.
        let pasted = "([ads\r\x11\x00\x1cq]|\x1b\\[113;5u|\x1b\\[<0;70;5M|\x1b\\[200~){0,8}";
        let pasted = pasted.prop_map(|text| format!("\x1b[200~{text}\x1b[201~").into_bytes());
        prop_oneof![
            3 => (typed, 1..9usize).prop_map(|(bytes, size)| Step::Input(bytes, size)),
            3 => (pasted, 1..40usize).prop_map(|(bytes, size)| Step::Input(bytes, size)),
            2 => (0..700u64).prop_map(Step::Wait),
            2 => Just(Step::Ask),
            1 => Just(Step::Withdraw),
        ]
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 300, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

        #[test]
        fn no_text_typed_or_pasted_at_any_timing_reaches_the_overlay(steps in prop::collection::vec(step(), 1..30)) {
            let mut screen = Screen::new(80, 24);
            for (id, step) in steps.into_iter().enumerate() {
                match step {
                    Step::Ask => screen.queue.push(waiting_request(id as i64, "touch x", Class::Create)),
                    Step::Withdraw => drop(screen.queue.pop()),
                    Step::Wait(milliseconds) => prop_assert!(screen.wait(milliseconds).iter().all(|route| *route == Route::Onward)),
                    Step::Input(bytes, size) => {
                        for read in bytes.chunks(size) {
                            prop_assert!(screen.input(read).iter().all(|route| *route == Route::Onward));
                        }
                    }
                }
                screen.draw();
            }
        }
    }

    #[test]
    fn the_prefix_twice_and_prefixed_ctrl_q_go_to_the_pane() {
        let mut screen = Screen::new(80, 24);
        assert_eq!(screen.input(b"\0\0"), [Route::Swallowed, Route::Onward]);
        assert_eq!(screen.input(b"\x1c\x11"), [Route::Swallowed, Route::Onward]);
        assert_eq!(screen.input(b"\0zz"), [Route::Swallowed, Route::Command(Command::Zoom), Route::Onward]);
    }
}
