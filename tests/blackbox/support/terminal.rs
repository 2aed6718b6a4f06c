//! The user's terminal: a PTY whose output is read through an emulator.

use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::os::fd::{AsFd, BorrowedFd};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::Duration;

use nix::poll::{PollFd, PollFlags, poll};
use nix::sys::signal::Signal;
use nix::sys::termios::{LocalFlags, tcgetattr};
use portable_pty::{Child, CommandBuilder, MasterPty, PtySize, native_pty_system};
use unicode_width::UnicodeWidthStr;

use super::{Sandbox, eventually, eventually_some, keys, process, wait};

/// The overlay shows this once its request can be answered.
const ANSWERABLE: &str = "a approve";

impl Sandbox {
    /// Runs plain `cube` in a terminal, and returns once it has drawn.
    #[track_caller]
    pub fn attach(&self) -> Terminal {
        self.terminal(&[])
    }

    /// Runs a form of `cube` that attaches, at 140x40, and returns once it has drawn.
    #[track_caller]
    pub fn terminal(&self, arguments: &[&str]) -> Terminal {
        let terminal = Terminal::run(&self.cube_command(arguments), 140, 40);
        let drawn = |screen: &vt100::Screen| screen.alternate_screen() && !screen.contents().trim().is_empty();
        eventually("cube draws", || terminal.inspect(drawn));
        terminal
    }
}

/// Dropping it closes the terminal's window.
pub struct Terminal {
    child: Box<dyn Child + Send + Sync>,
    master: Box<dyn MasterPty + Send>,
    keyboard: File,
    shared: Arc<Shared>,
    reader: Option<JoinHandle<()>>,
}

struct Shared {
    parser: Mutex<vt100::Parser<Effects>>,
    output: Mutex<Vec<u8>>,
    stalled: AtomicBool,
    closed: AtomicBool,
}

/// What a terminal does besides drawing: it answers the queries that programs wait for, and rings.
#[derive(Default)]
struct Effects {
    replies: String,
    bells: usize,
}

impl vt100::Callbacks for Effects {
    fn audible_bell(&mut self, _: &mut vt100::Screen) {
        self.bells += 1;
    }

    fn unhandled_csi(&mut self, screen: &mut vt100::Screen, mark: Option<u8>, _: Option<u8>, args: &[&[u16]], c: char) {
        let (row, column) = screen.cursor_position();
        match (mark, args, c) {
            (None, _, 'c') => self.replies += "\x1b[?62;22c",
            (None, [[6]], 'n') => self.replies += &format!("\x1b[{};{}R", row + 1, column + 1),
            _ => {}
        }
    }
}

/// Starts a command of [`Sandbox::command`]'s making in a new PTY, and gives the master as a plain file too.
pub fn open_pty(
    command: &Command,
    columns: u16,
    rows: u16,
) -> (Box<dyn Child + Send + Sync>, Box<dyn MasterPty + Send>, File) {
    let mut builder = CommandBuilder::new(command.get_program());
    builder.args(command.get_args());
    builder.cwd(command.get_current_dir().unwrap());
    builder.env_clear();
    command
        .get_envs()
        .filter_map(|(name, value)| Some((name, value?)))
        .for_each(|(name, value)| builder.env(name, value));
    let pty = native_pty_system().openpty(PtySize { rows, cols: columns, ..PtySize::default() }).unwrap();
    let child = pty.slave.spawn_command(builder).unwrap();
    // The library's own writer types Enter and Ctrl-d when it is dropped.
    // SAFETY: the master stays open while it is borrowed.
    let file = unsafe { BorrowedFd::borrow_raw(pty.master.as_raw_fd().unwrap()) }.try_clone_to_owned().unwrap();
    (child, pty.master, file.into())
}

impl Terminal {
    pub fn run(command: &Command, columns: u16, rows: u16) -> Self {
        let (child, master, keyboard) = open_pty(command, columns, rows);
        let parser = vt100::Parser::new_with_callbacks(cells(rows), cells(columns), 0, Effects::default());
        let shared = Arc::new(Shared {
            parser: parser.into(),
            output: Mutex::default(),
            stalled: false.into(),
            closed: false.into(),
        });
        let (line, state) = (keyboard.try_clone().unwrap(), shared.clone());
        Self { child, master, keyboard, shared, reader: Some(thread::spawn(move || state.follow(line))) }
    }

    pub fn pid(&self) -> i32 {
        self.child.process_id().unwrap() as i32
    }

    /// Presses keys named as in tmux and parted by spaces: `"C-Space %"`, `"Down Enter"`.
    pub fn press(&self, keys: &str) {
        let application_cursor = self.inspect(vt100::Screen::application_cursor);
        keys.split(' ').for_each(|key| self.type_text(keys::encode(key, application_cursor)));
    }

    /// Sends text, or any bytes, as they are.
    pub fn type_text(&self, text: impl AsRef<[u8]>) {
        (&self.keyboard).write_all(text.as_ref()).unwrap();
    }

    pub fn type_line(&self, text: &str) {
        self.type_text(format!("{text}\r"));
    }

    pub fn paste(&self, text: &str) {
        self.type_text(format!("\x1b[200~{text}\x1b[201~"));
    }

    /// Positions are (column, row), from 0.
    fn mouse(&self, button: u8, (column, row): (u16, u16), end: char) {
        self.type_text(format!("\x1b[<{button};{};{}{end}", column + 1, row + 1));
    }

    pub fn click(&self, at: (u16, u16)) {
        self.mouse(0, at, 'M');
        self.mouse(0, at, 'm');
    }

    pub fn drag(&self, from: (u16, u16), to: (u16, u16)) {
        self.mouse(0, from, 'M');
        self.mouse(32, to, 'M');
        self.mouse(0, to, 'm');
    }

    /// Negative is up.
    pub fn wheel(&self, at: (u16, u16), notches: i32) {
        (0..notches.abs()).for_each(|_| self.mouse(if notches < 0 { 64 } else { 65 }, at, 'M'));
    }

    pub fn set_focus(&self, focused: bool) {
        self.type_text(if focused { "\x1b[I" } else { "\x1b[O" });
    }

    pub fn resize(&self, columns: u16, rows: u16) {
        self.shared.parser.lock().unwrap().set_size(cells(rows), cells(columns));
        self.master.resize(PtySize { rows, cols: columns, ..PtySize::default() }).unwrap();
    }

    /// Stops reading, as over a dead SSH link, or starts again.
    pub fn set_stalled(&self, stalled: bool) {
        self.shared.stalled.store(stalled, Ordering::Relaxed);
    }

    pub fn inspect<T>(&self, look: impl FnOnce(&vt100::Screen) -> T) -> T {
        look(self.shared.parser.lock().unwrap().screen())
    }

    /// A line for each row.
    pub fn screen(&self) -> String {
        self.inspect(|screen| screen.rows(0, screen.size().1.get()).collect::<Vec<_>>().join("\n"))
    }

    /// All that the program has written, escapes included.
    pub fn output(&self) -> String {
        String::from_utf8_lossy(&self.shared.output.lock().unwrap()).into_owned()
    }

    pub fn bells(&self) -> usize {
        self.shared.parser.lock().unwrap().callbacks().bells
    }

    pub fn shows(&self, text: &str) -> bool {
        self.screen().contains(text)
    }

    /// Returns where the text first starts, as (column, row).
    #[track_caller]
    pub fn wait_for(&self, text: &str) -> (u16, u16) {
        let place = |(row, line): (usize, &str)| Some((line[..line.find(text)?].width() as u16, row as u16));
        eventually_some(&format!("the screen shows {text:?}"), || self.screen().lines().enumerate().find_map(place))
    }

    #[track_caller]
    pub fn wait_until_gone(&self, text: &str) {
        eventually(&format!("the screen stops showing {text:?}"), || !self.shows(text));
    }

    /// The sidebar lists commands too: hide it when one request follows another.
    #[track_caller]
    pub fn wait_until_answerable(&self, text: &str) {
        let answerable = || {
            let screen = self.screen();
            screen.contains(text) && screen.contains(ANSWERABLE)
        };
        eventually(&format!("the overlay offers {text:?}"), answerable);
    }

    /// Enters the overlay, once the request that shows this text can be answered.
    #[track_caller]
    pub fn enter_overlay(&self, text: &str) {
        self.wait_until_answerable(text);
        self.press("C-q");
    }

    /// Enters the overlay, and presses keys such as `"a"` on the request that shows this text.
    #[track_caller]
    pub fn answer(&self, text: &str, keys: &str) {
        self.enter_overlay(text);
        self.press(keys);
    }

    /// Whether the line discipline echoes and edits, as a shell expects to find it.
    pub fn is_cooked(&self) -> bool {
        tcgetattr(&self.keyboard).unwrap().local_flags.contains(LocalFlags::ECHO | LocalFlags::ICANON)
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().unwrap().is_none()
    }

    /// The exit code, once all the output has been read.
    #[track_caller]
    pub fn wait_for_exit(&mut self) -> u32 {
        let status = eventually_some("the program exits", || self.child.try_wait().unwrap());
        eventually("its output ends", || self.reader.as_ref().is_none_or(JoinHandle::is_finished));
        status.exit_code()
    }
}

impl Shared {
    fn follow(&self, mut line: File) {
        let mut buffer = vec![0; 1 << 16];
        while !self.closed.load(Ordering::Relaxed) {
            if self.stalled.load(Ordering::Relaxed) {
                thread::sleep(Duration::from_millis(20));
            } else if poll(&mut [PollFd::new(line.as_fd(), PollFlags::POLLIN)], 20u8) == Ok(1) {
                // The stall may have begun during the wait.
                if self.stalled.load(Ordering::Relaxed) {
                    continue;
                }
                let Ok(count @ 1..) = line.read(&mut buffer) else { return };
                self.output.lock().unwrap().extend(&buffer[..count]);
                let mut parser = self.parser.lock().unwrap();
                parser.process(&buffer[..count]);
                let _ = line.write_all(std::mem::take(&mut parser.callbacks_mut().replies).as_bytes());
            }
        }
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        if thread::panicking() && !self.shared.parser.is_poisoned() {
            eprintln!("---- terminal\n{}", self.screen());
        }
        self.set_stalled(false);
        if self.is_running() {
            process::signal(self.pid(), Signal::SIGHUP);
            if wait::poll(Duration::from_secs(2), || (!self.is_running()).then_some(())).is_none() {
                process::signal(self.pid(), Signal::SIGKILL);
                let _ = self.child.wait();
            }
        }
        self.shared.closed.store(true, Ordering::Relaxed);
    }
}

fn cells(count: u16) -> NonZeroU16 {
    NonZeroU16::new(count).unwrap()
}
