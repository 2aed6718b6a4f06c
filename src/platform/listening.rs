//! Lists the TCP ports that are listened on. The shim compiles this file too.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::net::{IpAddr, SocketAddr};

/// How the kernel's tables mark a listener. They list all listeners first.
const LISTENING: &str = "0A";
const HEX_DIGITS_IN_A_WORD: usize = 8;

/// The listeners in this thread's network namespace. `None` where the system has no such table.
pub fn listeners() -> Option<Vec<SocketAddr>> {
    let mut found = read_table("/proc/thread-self/net/tcp")?;
    found.extend(read_table("/proc/thread-self/net/tcp6").unwrap_or_default());
    Some(found)
}

fn read_table(file: &str) -> Option<Vec<SocketAddr>> {
    let rows = BufReader::new(File::open(file).ok()?).lines().map_while(Result::ok).skip(1);
    Some(rows.map_while(|row| listener_in(&row)).collect())
}

fn listener_in(row: &str) -> Option<SocketAddr> {
    let columns: Vec<_> = row.split_whitespace().collect();
    let [_number, local, _remote, LISTENING, ..] = columns[..] else { return None };
    let (address, port) = local.split_once(':')?;
    let mut bytes = Vec::new();
    for start in (0..address.len()).step_by(HEX_DIGITS_IN_A_WORD) {
        let word = u32::from_str_radix(address.get(start..start + HEX_DIGITS_IN_A_WORD)?, 16).ok()?;
        bytes.extend(word.to_ne_bytes());
    }
    let address = match <[u8; 4]>::try_from(bytes) {
        Ok(short) => IpAddr::from(short),
        Err(long) => IpAddr::from(<[u8; 16]>::try_from(long).ok()?),
    };
    Some(SocketAddr::new(address.to_canonical(), u16::from_str_radix(port, 16).ok()?))
}
