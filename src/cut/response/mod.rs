//! Reads the prompt's size from a response of any format and framing, in bounded memory.

mod event_stream;
mod figures;
mod filter;
mod framing;
mod overflow;
mod skim;

pub(super) use filter::UsageFilter;

use super::Doubt;
use crate::wire::Format;
use flate2::write::{GzDecoder, ZlibDecoder};
use framing::Framing;
use std::io::{self, Write};

/// The most bytes that a compressed response is inflated to.
const MAX_INFLATED_BYTES: usize = 64 << 20;

/// How a response ended.
#[derive(Clone, Copy)]
pub(super) enum Ending {
    Usage(Usage),
    Overflow {
        prompt: Option<u64>,
        window: Option<u64>,
    },
    Unknown(Doubt),
}

#[derive(Clone, Copy, Default)]
pub(super) struct Usage {
    pub processed: u64,
    /// The figure covers several passes.
    pub is_sum: bool,
    pub is_ollama: bool,
    /// Hashes the model and provider that answered, which a router may choose anew for each request.
    pub served: u64,
}

pub(super) enum Reader {
    Plain(Box<Framing>),
    Gzip(Box<GzDecoder<Inflated>>),
    Zlib(Box<ZlibDecoder<Inflated>>),
    Unreadable,
}

pub(super) struct Inflated {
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

impl Reader {
    pub fn new(format: Format) -> Self {
        Self::Plain(Box::new(Framing::new(format)))
    }

    pub fn begin(&mut self, status: u16, encoding: &str) {
        *self = match std::mem::replace(self, Self::Unreadable) {
            Self::Plain(mut framing) => {
                framing.set_status(status);
                match encoding {
                    "" => Self::Plain(framing),
                    "gzip" | "x-gzip" => {
                        Self::Gzip(Box::new(GzDecoder::new(Inflated { framing, bytes: 0 })))
                    }
                    "deflate" => {
                        Self::Zlib(Box::new(ZlibDecoder::new(Inflated { framing, bytes: 0 })))
                    }
                    _ => Self::Unreadable,
                }
            }
            begun => begun,
        };
    }

    fn framing(&self) -> Option<&Framing> {
        match self {
            Self::Plain(framing) => Some(framing),
            Self::Gzip(decoder) => Some(&decoder.get_ref().framing),
            Self::Zlib(decoder) => Some(&decoder.get_ref().framing),
            Self::Unreadable => None,
        }
    }

    /// Returns the ending once the protocol's last event has come.
    pub fn feed(&mut self, chunk: &[u8]) -> Option<Ending> {
        let inflate = |decoder: &mut dyn Write| {
            let written = decoder.write_all(chunk);
            decoder.flush().and(written).is_ok()
        };
        let is_sound = match self {
            Self::Plain(framing) => {
                framing.feed(chunk);
                true
            }
            Self::Gzip(decoder) => inflate(decoder),
            Self::Zlib(decoder) => inflate(decoder),
            Self::Unreadable => false,
        };
        self.framing()
            .and_then(Framing::ending)
            .or((!is_sound).then_some(Ending::Unknown(Doubt::UnreadResponse)))
    }

    pub fn end(&self) -> Ending {
        self.framing()
            .map_or(Ending::Unknown(Doubt::UnreadResponse), Framing::end)
    }
}
