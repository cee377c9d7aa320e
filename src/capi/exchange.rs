//! One request and its response.

use super::boundary::guard;
use super::memory::*;
use super::rewriter::{promptpress_detector, promptpress_rewriter};
use super::status::*;
use crate::base::doubt::Doubt;
use crate::base::reason::Reason;
use crate::cut::Verdict;
use crate::exchange::{Config, Engine, Exchange, Job, RequestOptions, Watch};
use crate::rewrite::Report;
use crate::wire::OwnResponse;
use std::borrow::Cow;
use std::mem::MaybeUninit;
use std::sync::Arc;

/// One request and its response. One thread at a time may use it.
///
/// 1. `promptpress_exchange_new` with the request's head.
/// 2. If `promptpress_exchange_admits`, read the body and call `promptpress_exchange_request`; if not, or if the
///    body passes the limit or fails, `promptpress_exchange_skip`. Then the report is there.
/// 3. If the exchange is `PROMPTPRESS_WATCHED`: `promptpress_exchange_respond`, `promptpress_exchange_feed` for
///    each chunk, and `promptpress_exchange_end`. The verdict is there once it is `PROMPTPRESS_JUDGED`.
pub struct promptpress_exchange {
    pub(super) exchange: Exchange,
    /// From a body that takes steps, until the step that delivers or refuses.
    pub(super) is_stepping: bool,
    /// Of the latest step that asks.
    pub(super) method: &'static str,
    /// The latest step that refuses.
    pub(super) refusal: Option<OwnResponse>,
}

/// An option: neither read nor change the request.
pub const PROMPTPRESS_BYPASS: u32 = 1;
/// An option: report what would change, and change nothing.
pub const PROMPTPRESS_DRY_RUN: u32 = 2;

/// A state: the response is to be fed.
pub const PROMPTPRESS_WATCHED: u32 = 1;
/// A state: the verdict is there.
pub const PROMPTPRESS_JUDGED: u32 = 2;
/// A state: the response is a stream.
pub const PROMPTPRESS_STREAM: u32 = 4;
/// A state: feeding may change the response, so drop its Content-Length.
pub const PROMPTPRESS_CHANGES_RESPONSE: u32 = 8;
/// A state: the request takes steps, so send it by `promptpress_exchange_step`.
pub const PROMPTPRESS_GROWS: u32 = 16;
/// A state: this is a dry run, so don't act on the verdict.
pub const PROMPTPRESS_CHANGES_NOTHING: u32 = 32;

/// An end: the response's body ended as it should.
pub const PROMPTPRESS_END_COMPLETE: u32 = 0;
/// An end: reading the response's body failed.
pub const PROMPTPRESS_END_BROKEN: u32 = 1;
/// An end: there was no response, or its reader stopped early.
pub const PROMPTPRESS_END_ABANDONED: u32 = 2;

impl promptpress_exchange {
    /// Forgets any body that was given before.
    fn restart(&mut self) -> &mut Exchange {
        self.exchange = Exchange::new(self.exchange.admission());
        self.is_stepping = false;
        &mut self.exchange
    }

    fn status(&self) -> Result<(), promptpress_status> {
        if self.exchange.early_refusal().is_some() {
            Err(PROMPTPRESS_REFUSED)
        } else {
            Ok(())
        }
    }
}

pub(super) fn header_lines(lines: &[u8]) -> impl Iterator<Item = (&str, &[u8])> {
    lines.split(|&byte| byte == b'\n').filter_map(|line| {
        let colon = memchr::memchr(b':', line)?;
        Some((
            str::from_utf8(line[..colon].trim_ascii()).ok()?,
            line[colon + 1..].trim_ascii(),
        ))
    })
}

fn watch(
    exchange: Option<&mut promptpress_exchange>,
) -> Result<Option<&mut Watch>, promptpress_status> {
    Ok(exchange
        .ok_or(PROMPTPRESS_NULL_POINTER)?
        .exchange
        .record
        .watch
        .as_mut())
}

/// The rewriter's settings say what is read and how it is rewritten, and the detector's all else.
fn joined(rewriting: &Engine, watching: &Engine) -> Engine {
    let rewriter = rewriting.config.clone();
    let detector = watching.config.clone();
    let config = Config {
        rules: rewriter.rules,
        routes: rewriter.routes,
        body_limit: rewriter.body_limit,
        refuse_oversize: rewriter.refuse_oversize,
        server: detector.server.or(rewriter.server),
        expects_ollama: rewriter.expects_ollama || detector.expects_ollama,
        dry_run: rewriter.dry_run || detector.dry_run,
        is_disabled: rewriter.is_disabled || detector.is_disabled,
        ..detector
    };
    Engine {
        config,
        job: Job::All,
        bound: Arc::clone(&rewriting.bound),
        ..watching.clone()
    }
}

/// Begins an exchange. Either the rewriter or the detector may be NULL, to do only the other's job.
///
/// `url` is a whole URL or a path. `headers` are lines of `Name: value`. `options` are any of
/// `PROMPTPRESS_BYPASS` and `PROMPTPRESS_DRY_RUN`. Only requests of one `scope` anchor each other; `tag` comes
/// back in the report and the verdict. Both may be empty.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn promptpress_exchange_new(
    rewriter: Option<&promptpress_rewriter>,
    detector: Option<&promptpress_detector>,
    method: *const u8,
    method_len: usize,
    url: *const u8,
    url_len: usize,
    headers: *const u8,
    headers_len: usize,
    scope: *const u8,
    scope_len: usize,
    tag: *const u8,
    tag_len: usize,
    options: u32,
    out: Option<&mut MaybeUninit<Option<Box<promptpress_exchange>>>>,
) -> promptpress_status {
    guard(|| {
        let out = out.ok_or(PROMPTPRESS_NULL_POINTER)?.write(None);
        let engine = match (rewriter, detector) {
            (Some(rewriter), Some(detector)) => joined(&rewriter.engine, &detector.0),
            (Some(rewriter), None) => rewriter.engine.clone(),
            (None, Some(detector)) => detector.0.clone(),
            (None, None) => return Err(PROMPTPRESS_NULL_POINTER),
        };
        if options & !(PROMPTPRESS_BYPASS | PROMPTPRESS_DRY_RUN) != 0 {
            return Err(PROMPTPRESS_INVALID_ARGUMENT);
        }
        // SAFETY: the caller passes each pointer with its length.
        let (method, url, headers, scope, tag) = unsafe {
            (
                utf8(method, method_len)?,
                utf8(url, url_len)?,
                bytes(headers, headers_len)?,
                utf8(scope, scope_len)?,
                utf8(tag, tag_len)?,
            )
        };
        let options = RequestOptions {
            bypass: options & PROMPTPRESS_BYPASS != 0,
            dry_run: options & PROMPTPRESS_DRY_RUN != 0,
            tag: (!tag.is_empty()).then(|| tag.to_owned()),
            ..RequestOptions::new().scope(scope)
        };
        let admission = Arc::new(engine.admit(options, method, url, header_lines(headers)));
        *out = Some(Box::new(promptpress_exchange {
            exchange: Exchange::new(&admission),
            is_stepping: false,
            method: "GET",
            refusal: None,
        }));
        Ok(())
    })
}

/// Releases an exchange. If it has no verdict yet, it leaves no anchor.
#[unsafe(no_mangle)]
pub extern "C" fn promptpress_exchange_free(exchange: Option<Box<promptpress_exchange>>) {
    drop(exchange);
}

/// Whether the request's body is worth reading. If so, `body_limit` (which may be NULL) gets the most bytes
/// to read.
#[unsafe(no_mangle)]
pub extern "C" fn promptpress_exchange_admits(
    exchange: Option<&promptpress_exchange>,
    body_limit: Option<&mut MaybeUninit<usize>>,
) -> bool {
    let limit = exchange.and_then(|exchange| exchange.exchange.admission().body_limit().ok());
    if let Some(out) = body_limit {
        out.write(limit.unwrap_or(0));
    }
    limit.is_some()
}

/// Takes the request's whole body, and gives the one to send. It may return `PROMPTPRESS_REFUSED`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn promptpress_exchange_request(
    exchange: Option<&mut promptpress_exchange>,
    body: *const u8,
    body_len: usize,
    out: Option<&mut MaybeUninit<promptpress_buffer>>,
) -> promptpress_status {
    guard(|| {
        let out = clear(out)?;
        let exchange = exchange.ok_or(PROMPTPRESS_NULL_POINTER)?;
        // SAFETY: the caller passes a pointer with its length.
        let body = unsafe { bytes(body, body_len) }?;
        *out = promptpress_buffer::new(exchange.restart().read(body));
        exchange.is_stepping = exchange.exchange.has_steps();
        exchange.status()
    })
}

/// Says that the body was not read whole: it was not admitted, it passed the limit, or `read_failed`. It may
/// return `PROMPTPRESS_REFUSED`.
#[unsafe(no_mangle)]
pub extern "C" fn promptpress_exchange_skip(
    exchange: Option<&mut promptpress_exchange>,
    read_failed: bool,
) -> promptpress_status {
    guard(|| {
        let exchange = exchange.ok_or(PROMPTPRESS_NULL_POINTER)?;
        let reason = if read_failed {
            Reason::BodyError
        } else {
            Reason::TooLarge
        };
        exchange.restart().skip(reason);
        exchange.status()
    })
}

/// Gives the request's report as JSON, if there is one.
#[unsafe(no_mangle)]
pub extern "C" fn promptpress_exchange_report(
    exchange: Option<&promptpress_exchange>,
    out: Option<&mut MaybeUninit<promptpress_buffer>>,
) -> promptpress_status {
    guard(|| {
        let out = clear(out)?;
        let exchange = exchange.ok_or(PROMPTPRESS_NULL_POINTER)?;
        *out = promptpress_buffer::new(
            exchange
                .exchange
                .record
                .report()
                .as_ref()
                .map(Report::to_json),
        );
        Ok(())
    })
}

/// The states that hold, such as `PROMPTPRESS_WATCHED`, as bits.
#[unsafe(no_mangle)]
pub extern "C" fn promptpress_exchange_state(exchange: Option<&promptpress_exchange>) -> u32 {
    let Some(promptpress_exchange { exchange, .. }) = exchange else {
        return 0;
    };
    let watched = exchange.record.watch.as_ref().map_or(0, |watch| {
        PROMPTPRESS_WATCHED
            + PROMPTPRESS_JUDGED * u32::from(watch.verdict().is_some())
            + PROMPTPRESS_STREAM * u32::from(watch.is_stream())
            + PROMPTPRESS_CHANGES_RESPONSE * u32::from(watch.changes_response())
    });
    watched
        + PROMPTPRESS_GROWS * u32::from(exchange.has_steps())
        + PROMPTPRESS_CHANGES_NOTHING * u32::from(exchange.admission().changes_nothing())
}

/// Takes the response's status, and its headers as lines of `Name: value`. Leave out Content-Encoding if your
/// HTTP client has decoded the body.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn promptpress_exchange_respond(
    exchange: Option<&mut promptpress_exchange>,
    http_status: u16,
    headers: *const u8,
    headers_len: usize,
) -> promptpress_status {
    guard(|| {
        // SAFETY: the caller passes a pointer with its length.
        let headers = unsafe { bytes(headers, headers_len) }?;
        if let Some(watch) = watch(exchange)? {
            watch.respond(http_status, header_lines(headers));
        }
        Ok(())
    })
}

/// Takes the response's next chunk, split anywhere, and gives the bytes to pass on in its place. That happens
/// only under `PROMPTPRESS_CHANGES_RESPONSE`.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn promptpress_exchange_feed(
    exchange: Option<&mut promptpress_exchange>,
    chunk: *const u8,
    chunk_len: usize,
    out: Option<&mut MaybeUninit<promptpress_buffer>>,
) -> promptpress_status {
    guard(|| {
        let out = clear(out)?;
        // SAFETY: the caller passes a pointer with its length.
        let chunk = unsafe { bytes(chunk, chunk_len) }?;
        if let Some(Cow::Owned(changed)) = watch(exchange)?.map(|watch| watch.feed(chunk)) {
            *out = promptpress_buffer::new(Some(changed));
        }
        Ok(())
    })
}

/// Says how the response ended, with a `PROMPTPRESS_END_` code, and gives any last bytes to pass on. A watched
/// exchange is then judged.
#[unsafe(no_mangle)]
pub extern "C" fn promptpress_exchange_end(
    exchange: Option<&mut promptpress_exchange>,
    how: u32,
    out: Option<&mut MaybeUninit<promptpress_buffer>>,
) -> promptpress_status {
    guard(|| {
        let out = clear(out)?;
        let exchange = exchange.ok_or(PROMPTPRESS_NULL_POINTER)?;
        exchange.exchange.end_steps();
        let Some(watch) = &mut exchange.exchange.record.watch else {
            return Ok(());
        };
        match how {
            PROMPTPRESS_END_COMPLETE => watch.finish(),
            PROMPTPRESS_END_BROKEN => watch.give_up(Doubt::BrokenStream),
            PROMPTPRESS_END_ABANDONED => watch.give_up(Doubt::Abandoned),
            _ => return Err(PROMPTPRESS_INVALID_ARGUMENT),
        };
        *out = promptpress_buffer::new(Some(watch.flush()).filter(|held| !held.is_empty()));
        Ok(())
    })
}

/// Gives the verdict as JSON, if there is one.
#[unsafe(no_mangle)]
pub extern "C" fn promptpress_exchange_verdict(
    exchange: Option<&promptpress_exchange>,
    out: Option<&mut MaybeUninit<promptpress_buffer>>,
) -> promptpress_status {
    guard(|| {
        let out = clear(out)?;
        let exchange = exchange.ok_or(PROMPTPRESS_NULL_POINTER)?;
        *out = promptpress_buffer::new(
            exchange
                .exchange
                .record
                .watch
                .as_ref()
                .and_then(Watch::verdict)
                .map(Verdict::to_json),
        );
        Ok(())
    })
}

/// After `PROMPTPRESS_REFUSED`: gives the body of the 413 response, in the shape of the request's API.
#[unsafe(no_mangle)]
pub extern "C" fn promptpress_exchange_refusal(
    exchange: Option<&promptpress_exchange>,
    out: Option<&mut MaybeUninit<promptpress_buffer>>,
) -> promptpress_status {
    guard(|| {
        let out = clear(out)?;
        let exchange = exchange.ok_or(PROMPTPRESS_NULL_POINTER)?;
        *out = promptpress_buffer::new(
            exchange
                .exchange
                .early_refusal()
                .map(|refusal| refusal.body),
        );
        Ok(())
    })
}
