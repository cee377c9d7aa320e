//! Takes a response's chunks, inflates them if need be, and tells how it ended.

use super::ending::Ending;
use super::framing::Framing;
use super::head::ResponseHead;
use crate::doubt::Doubt;
use crate::wire::Format;
use flate2::write::{GzDecoder, ZlibDecoder};
use std::io::{self, Write};

/// The most bytes that a compressed response is inflated to.
const MAX_INFLATED_BYTES: usize = 64 << 20;

pub(crate) struct ResponseScanner(Decoding);

enum Decoding {
    Plain(Box<Framing>),
    Gzip(Box<GzDecoder<Inflated>>),
    Zlib(Box<ZlibDecoder<Inflated>>),
    Unreadable,
}

/// Where a decoder writes to.
struct Inflated {
    framing: Box<Framing>,
    bytes: usize,
}

impl Write for Inflated {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.bytes += bytes.len();
        if self.bytes > MAX_INFLATED_BYTES {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        self.framing.feed(bytes);
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl ResponseScanner {
    /// Without a format, the response is not read.
    pub fn new(format: Option<Format>) -> Self {
        Self(match format {
            Some(format) => Decoding::Plain(Box::new(Framing::new(&format.api().response))),
            None => Decoding::Unreadable,
        })
    }

    pub fn begin(&mut self, head: &ResponseHead) {
        self.0 = match std::mem::replace(&mut self.0, Decoding::Unreadable) {
            Decoding::Plain(mut framing) => {
                framing.set_status(head.status);
                let inflated = |framing| Inflated { framing, bytes: 0 };
                match &*head.encoding {
                    "" => Decoding::Plain(framing),
                    "gzip" | "x-gzip" => {
                        Decoding::Gzip(Box::new(GzDecoder::new(inflated(framing))))
                    }
                    "deflate" => Decoding::Zlib(Box::new(ZlibDecoder::new(inflated(framing)))),
                    _ => Decoding::Unreadable,
                }
            }
            begun => begun,
        };
    }

    fn framing(&self) -> Option<&Framing> {
        match &self.0 {
            Decoding::Plain(framing) => Some(framing),
            Decoding::Gzip(decoder) => Some(&decoder.get_ref().framing),
            Decoding::Zlib(decoder) => Some(&decoder.get_ref().framing),
            Decoding::Unreadable => None,
        }
    }

    /// Returns the ending once the protocol's last event has come.
    pub fn feed(&mut self, chunk: &[u8]) -> Option<Ending> {
        let inflate = |decoder: &mut dyn Write| {
            let written = decoder.write_all(chunk);
            decoder.flush().and(written).is_ok()
        };
        let is_readable = match &mut self.0 {
            Decoding::Plain(framing) => {
                framing.feed(chunk);
                true
            }
            Decoding::Gzip(decoder) => inflate(decoder),
            Decoding::Zlib(decoder) => inflate(decoder),
            Decoding::Unreadable => false,
        };
        match self.framing().and_then(Framing::ending) {
            None if !is_readable => Some(Ending::Unknown(Doubt::UnreadResponse)),
            ending => ending,
        }
    }

    /// The ending of a response that has no more bytes.
    pub fn end(&self) -> Ending {
        self.framing()
            .map_or(Ending::Unknown(Doubt::UnreadResponse), Framing::end)
    }
}
