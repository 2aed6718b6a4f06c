//! Writes and reads the frames on the socket. The shim compiles this file too, so it uses the standard library alone.
//!
//! The shim's format never changes: [`SHIM_GREETING`], a frame of its arguments joined by NUL, and a frame of its
//! input. Back comes one frame: an exit code, then the output.

use std::io::{self, Read};

pub const SHIM_GREETING: &[u8; 4] = b"HOOK";
pub const MAX_FRAME_BYTES: usize = 64 << 20;
/// The exit code with which a hook blocks a tool call.
pub const BLOCK: u8 = 2;
/// Tells the shim and the server that a hook is a tool call's, whatever its payload looks like.
pub const CALL_FLAG: &str = "--call";
/// The most memory that a frame gets before any of it has arrived.
const MAX_RESERVED_BYTES: usize = 64 << 10;

/// Appends a frame: the length in four bytes, big end first, then the pieces.
pub fn put_frame(out: &mut Vec<u8>, pieces: &[&[u8]]) {
    let length: usize = pieces.iter().map(|piece| piece.len()).sum();
    out.extend((length as u32).to_be_bytes());
    for piece in pieces {
        out.extend_from_slice(piece);
    }
}

pub fn frame_length(header: [u8; 4]) -> io::Result<usize> {
    let length = u32::from_be_bytes(header) as usize;
    if length > MAX_FRAME_BYTES {
        return Err(too_large());
    }
    Ok(length)
}

pub fn too_large() -> io::Error {
    let megabytes = MAX_FRAME_BYTES >> 20;
    io::Error::new(io::ErrorKind::InvalidData, format!("the message is over the limit of {megabytes} MB"))
}

pub fn read_frame(reader: &mut impl Read) -> io::Result<Vec<u8>> {
    let mut header = [0; 4];
    reader.read_exact(&mut header)?;
    let length = frame_length(header)?;
    // The buffer grows with what really arrives, so that a false length cannot reserve much.
    let mut frame = Vec::with_capacity(length.min(MAX_RESERVED_BYTES));
    let received = reader.take(length as u64).read_to_end(&mut frame)?;
    if received != length {
        return Err(io::ErrorKind::UnexpectedEof.into());
    }
    Ok(frame)
}

/// Whether a hook waits for leave to run a call, even if its payload cannot be read.
pub fn is_call(arguments: &[String], payload: &[u8]) -> bool {
    arguments.iter().any(|word| word == CALL_FLAG) || is_tool_call(payload)
}

/// Whether a payload is a PreToolUse event, even if it is cut off or otherwise not JSON.
/// Inside a JSON string every quote is escaped, so no command or prompt can pass for the key.
pub fn is_tool_call(payload: &[u8]) -> bool {
    let text = String::from_utf8_lossy(payload);
    for after_key in text.split("\"hook_event_name\"").skip(1) {
        let value = after_key.trim_start_matches([' ', '\t', '\r', '\n', ':']);
        if value.starts_with("\"PreToolUse\"") {
            return true;
        }
    }
    false
}
