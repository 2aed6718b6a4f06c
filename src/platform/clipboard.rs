//! Writes to the system's clipboard, for terminals that ignore OSC 52.

use std::io::Write;
use std::process::{Command, Stdio};
use std::{env, io};

/// A program that copies its standard input to the clipboard.
struct Tool {
    /// The tool is tried only if this variable is set, which shows that its display is there.
    variable: &'static str,
    program: &'static str,
    arguments: &'static [&'static str],
}

const TOOLS: [Tool; 4] = [
    Tool { variable: "HOME", program: "pbcopy", arguments: &[] },
    Tool { variable: "WAYLAND_DISPLAY", program: "wl-copy", arguments: &[] },
    Tool { variable: "DISPLAY", program: "xclip", arguments: &["-selection", "clipboard"] },
    Tool { variable: "DISPLAY", program: "xsel", arguments: &["--clipboard", "--input"] },
];

/// Hands the text to the first tool that takes it. Where there is none, OSC 52 has already done what can be done.
pub fn copy(text: &str) {
    for tool in &TOOLS {
        let has_display = env::var_os(tool.variable).is_some();
        if has_display && tool.copy(text).is_ok() {
            return;
        }
    }
}

impl Tool {
    fn copy(&self, text: &str) -> io::Result<()> {
        let mut command = Command::new(self.program);
        command.args(self.arguments).stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null());
        let mut child = command.spawn()?;

        let mut input = child.stdin.take().expect("the input is piped");
        let written = input.write_all(text.as_bytes());
        // The tool runs until its input is closed, and is waited for even if the write failed.
        drop(input);
        if !child.wait()?.success() {
            return Err(io::Error::other("the tool failed"));
        }
        written
    }
}
