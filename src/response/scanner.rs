//! Takes a response's chunks, inflates them if need be, and tells how it ended.

use super::ending::Ending;
use super::framing::Framing;
use super::head::ResponseHead;
use crate::base::doubt::Doubt;
use crate::wire::ResponseApi;
use flate2::write::{GzDecoder, ZlibDecoder};
use std::io::{self, Write};

/// The most bytes that a compressed response is inflated to.
const MAX_INFLATED_BYTES: usize = 64 << 20;

pub(crate) struct ResponseScanner(Decoding);

enum Decoding {
    Plain(Box<Framing>),
    Inflating(Box<dyn Decoder>),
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

trait Decoder: Write + Send + Sync {
    fn inflated(&self) -> &Inflated;
}

macro_rules! decoders {
    ($($decoder:ty),*) => {$(
        impl Decoder for $decoder {
            fn inflated(&self) -> &Inflated {
                self.get_ref()
            }
        }
    )*};
}

decoders!(GzDecoder<Inflated>, ZlibDecoder<Inflated>);
#[cfg(feature = "compression")]
decoders!(
    brotli_decompressor::DecompressorWriter<Inflated>,
    zstd::stream::write::Decoder<'static, Inflated>
);

fn decoder(encoding: &str, framing: Box<Framing>) -> Option<Box<dyn Decoder>> {
    let out = Inflated { framing, bytes: 0 };
    match encoding {
        "gzip" | "x-gzip" => Some(Box::new(GzDecoder::new(out))),
        "deflate" => Some(Box::new(ZlibDecoder::new(out))),
        #[cfg(feature = "compression")]
        "br" => {
            const BUFFER_BYTES: usize = 8 << 10;
            Some(Box::new(brotli_decompressor::DecompressorWriter::new(
                out,
                BUFFER_BYTES,
            )))
        }
        #[cfg(feature = "compression")]
        "zstd" => {
            /// HTTP allows a window of 8 MiB.
            const WINDOW_BITS: u32 = 23;
            let mut decoder = zstd::stream::write::Decoder::new(out).ok()?;
            decoder.window_log_max(WINDOW_BITS).ok()?;
            Some(Box::new(decoder))
        }
        _ => None,
    }
}

impl ResponseScanner {
    /// Without an API, the response is not read.
    pub fn new(api: Option<&'static ResponseApi>) -> Self {
        Self(api.map_or(Decoding::Unreadable, |api| {
            Decoding::Plain(Box::new(Framing::new(api)))
        }))
    }

    /// Has the usage say whether the model thought. Call it before [`begin`](Self::begin).
    pub fn look_for_thinking(&mut self) {
        if let Decoding::Plain(framing) = &mut self.0 {
            framing.look_for_thinking();
        }
    }

    pub fn begin(&mut self, head: &ResponseHead) {
        self.0 = match std::mem::replace(&mut self.0, Decoding::Unreadable) {
            Decoding::Plain(mut framing) => {
                framing.set_status(head.status);
                if head.encoding.is_empty() {
                    Decoding::Plain(framing)
                } else {
                    decoder(&head.encoding, framing)
                        .map_or(Decoding::Unreadable, Decoding::Inflating)
                }
            }
            begun => begun,
        };
    }

    fn framing(&self) -> Option<&Framing> {
        match &self.0 {
            Decoding::Plain(framing) => Some(framing),
            Decoding::Inflating(decoder) => Some(&decoder.inflated().framing),
            Decoding::Unreadable => None,
        }
    }

    /// Returns the ending once the protocol's last event has come.
    pub fn feed(&mut self, chunk: &[u8]) -> Option<Ending> {
        let is_readable = match &mut self.0 {
            Decoding::Plain(framing) => {
                framing.feed(chunk);
                true
            }
            Decoding::Inflating(decoder) => {
                let written = decoder.write_all(chunk);
                decoder.flush().and(written).is_ok()
            }
            Decoding::Unreadable => false,
        };
        match self.framing().and_then(|framing| framing.events.ending) {
            None if !is_readable => Some(Ending::Unknown(Doubt::UnreadResponse)),
            ending => ending,
        }
    }

    /// Whether the response has Ollama's fingerprint, once its first event has come.
    pub fn has_ollamas_fingerprint(&self) -> Option<bool> {
        self.framing()?.events.has_ollamas_fingerprint
    }

    /// The ending of a response that has no more bytes.
    pub fn end(&self) -> Ending {
        let has_no_text =
            matches!(&self.0, Decoding::Inflating(decoder) if decoder.inflated().bytes == 0);
        match self.framing() {
            Some(framing) if !has_no_text => framing.end(),
            _ => Ending::Unknown(Doubt::UnreadResponse),
        }
    }
}
