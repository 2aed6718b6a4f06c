//! Writes and reads the frames between an attached client and the server.

use anyhow::{Result, bail};

use super::wire;

// The first byte of a frame says what kind it is.
const BYTES: u8 = b'b';
const RESIZE: u8 = b'r';
const COPY: u8 = b'c';
const LEAVE: u8 = b'l';

#[derive(Debug, PartialEq, Eq)]
pub enum Relay<'a> {
    /// Input from the user's terminal, or output for it.
    Bytes(&'a [u8]),
    /// The columns and rows that the user's terminal now has.
    Resize(u16, u16),
    /// Text for the system's clipboard.
    Copy(&'a str),
    /// The client is to leave, and say this.
    Leave(&'a str),
}

impl<'a> Relay<'a> {
    pub fn put(&self, out: &mut Vec<u8>) {
        match self {
            Self::Bytes(bytes) => wire::put_frame(out, &[&[BYTES], bytes]),
            Self::Resize(columns, rows) => {
                wire::put_frame(out, &[&[RESIZE], &columns.to_be_bytes(), &rows.to_be_bytes()]);
            }
            Self::Copy(text) => wire::put_frame(out, &[&[COPY], text.as_bytes()]),
            Self::Leave(text) => wire::put_frame(out, &[&[LEAVE], text.as_bytes()]),
        }
    }

    /// Takes the first frame off `received`, if all of it is there.
    pub fn take(received: &mut &'a [u8]) -> Result<Option<Self>> {
        let Some((header, after_header)) = received.split_first_chunk() else { return Ok(None) };
        let length = wire::frame_length(*header)?;
        let Some((frame, after_frame)) = after_header.split_at_checked(length) else { return Ok(None) };
        *received = after_frame;
        Self::decode(frame).map(Some)
    }

    fn decode(frame: &'a [u8]) -> Result<Self> {
        match frame {
            [BYTES, bytes @ ..] => Ok(Self::Bytes(bytes)),
            &[RESIZE, columns_high, columns_low, rows_high, rows_low] => {
                let columns = u16::from_be_bytes([columns_high, columns_low]);
                let rows = u16::from_be_bytes([rows_high, rows_low]);
                Ok(Self::Resize(columns, rows))
            }
            [COPY, text @ ..] => Ok(Self::Copy(str::from_utf8(text)?)),
            [LEAVE, text @ ..] => Ok(Self::Leave(str::from_utf8(text)?)),
            _ => bail!("the frame is of no known kind"),
        }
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
            // The length is kept small, or nearly every frame would be refused for its size.
            for byte in junk.iter_mut().take(3) {
                *byte &= random.u8(..2);
            }
            let mut received = &junk[..];
            if matches!(Relay::take(&mut received), Ok(None)) {
                assert_eq!(received, junk);
            }
        }
    }
}
