//! The frames between an attached client and the server.

use super::wire;

#[derive(Debug, PartialEq, Eq)]
pub enum Relay<'a> {
    /// From the user's terminal, or for it.
    Bytes(&'a [u8]),
    Resize(u16, u16),
    /// Text for the system's clipboard.
    Copy(&'a str),
    /// The client is to leave, and say this.
    Leave(&'a str),
}

impl<'a> Relay<'a> {
    pub fn put(&self, out: &mut Vec<u8>) {
        match self {
            Self::Bytes(bytes) => wire::put_frame(out, &[b"b", bytes]),
            Self::Resize(columns, rows) => wire::put_frame(out, &[b"r", &columns.to_be_bytes(), &rows.to_be_bytes()]),
            Self::Copy(text) => wire::put_frame(out, &[b"c", text.as_bytes()]),
            Self::Leave(text) => wire::put_frame(out, &[b"l", text.as_bytes()]),
        }
    }

    /// Takes the first frame off `received`, if all of it is there.
    pub fn take(received: &mut &'a [u8]) -> anyhow::Result<Option<Self>> {
        let Some((header, rest)) = received.split_first_chunk() else { return Ok(None) };
        let Some((frame, rest)) = rest.split_at_checked(wire::frame_length(*header)?) else { return Ok(None) };
        *received = rest;
        Ok(Some(match frame {
            [b'b', bytes @ ..] => Self::Bytes(bytes),
            &[b'r', a, b, c, d] => Self::Resize(u16::from_be_bytes([a, b]), u16::from_be_bytes([c, d])),
            [b'c', text @ ..] => Self::Copy(str::from_utf8(text)?),
            [b'l', text @ ..] => Self::Leave(str::from_utf8(text)?),
            _ => anyhow::bail!("the frame is of no known kind"),
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn frames_come_out_whole_wherever_the_stream_is_cut() {
        let sent = [Relay::Bytes(b"\0keys"), Relay::Resize(300, 7), Relay::Copy("é"), Relay::Leave("")];
        let mut stream = Vec::new();
        for frame in &sent {
            frame.put(&mut stream);
        }
        for cut in 0..=stream.len() {
            let mut received = &stream[..cut];
            let taken: Vec<_> = std::iter::from_fn(|| Relay::take(&mut received).unwrap()).collect();
            assert_eq!(taken, sent[..taken.len()]);
            assert_eq!(taken.len() == sent.len(), cut == stream.len());
        }
    }

    #[test]
    fn random_bytes_are_refused_or_waited_on() {
        let mut random = fastrand::Rng::with_seed(8);
        for _ in 0..5000 {
            let mut junk: Vec<u8> = (0..random.usize(..12)).map(|_| random.u8(..)).collect();
            junk.iter_mut().take(3).for_each(|byte| *byte &= random.u8(..2));
            let mut received = &junk[..];
            if matches!(Relay::take(&mut received), Ok(None)) {
                assert_eq!(received, junk);
            }
        }
    }
}
