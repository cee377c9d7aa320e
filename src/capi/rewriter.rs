//! The long-lived handles, and the functions for one result or one tool.

use super::boundary::{explain, guard};
use super::memory::*;
use super::status::*;
use crate::exchange::{Config, Engine, Job};
use crate::rewrite::{Rewriter, ToolCall};
use crate::settings::Settings;
use std::mem::MaybeUninit;

/// Go refuses the dangling pointer of an empty `str`.
const NO_REASON: promptpress_text = promptpress_text {
    data: std::ptr::null(),
    len: 0,
};

/// Rewrites by one set of settings. Any number of threads may use it at once.
pub struct promptpress_rewriter {
    rules: Rewriter,
    pub(super) engine: Engine,
}

impl promptpress_rewriter {
    fn new(settings: Settings) -> Self {
        let rules = Rewriter::new(settings);
        let config = Config::stated(rules.settings()).with_rules(rules.clone());
        let engine = Engine::new(config, Job::All);
        Self { rules, engine }
    }
}

/// Judges exchanges and keeps their anchors. Any number of threads may use it at once.
pub struct promptpress_detector(pub(super) Engine);

/// # Safety
/// As for [`bytes`].
unsafe fn build<T>(
    settings: *const u8,
    settings_len: usize,
    out: Option<&mut MaybeUninit<Option<Box<T>>>>,
    error: Option<&mut MaybeUninit<promptpress_buffer>>,
    make: impl FnOnce(Settings) -> T,
) -> promptpress_status {
    explain(error, |fail| {
        let out = out.ok_or(PROMPTPRESS_NULL_POINTER)?.write(None);
        // SAFETY: the same duty, passed on.
        let settings = match unsafe { utf8(settings, settings_len) }? {
            "" => Settings::new(),
            json => Settings::from_json(json)
                .map_err(|error| fail(PROMPTPRESS_INVALID_SETTINGS, error.to_string()))?,
        };
        *out = Some(Box::new(make(settings)));
        Ok(())
    })
}

/// Makes a rewriter from settings as JSON; none give the defaults. `PROMPTPRESS_DISABLE` is read now.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn promptpress_rewriter_new(
    settings: *const u8,
    settings_len: usize,
    out: Option<&mut MaybeUninit<Option<Box<promptpress_rewriter>>>>,
    error: Option<&mut MaybeUninit<promptpress_buffer>>,
) -> promptpress_status {
    // SAFETY: the caller passes a pointer with its length.
    unsafe {
        build(
            settings,
            settings_len,
            out,
            error,
            promptpress_rewriter::new,
        )
    }
}

/// What to tell the user if the settings name rules that are gone. Without such names, `out` stays empty.
#[unsafe(no_mangle)]
pub extern "C" fn promptpress_rewriter_warning(
    rewriter: Option<&promptpress_rewriter>,
    out: Option<&mut MaybeUninit<promptpress_buffer>>,
) -> promptpress_status {
    guard(|| {
        let out = clear(out)?;
        let rewriter = rewriter.ok_or(PROMPTPRESS_NULL_POINTER)?;
        *out = promptpress_buffer::new(rewriter.rules.settings().warning());
        Ok(())
    })
}

/// Releases a rewriter, once no other thread uses it. Its exchanges stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn promptpress_rewriter_free(rewriter: Option<Box<promptpress_rewriter>>) {
    drop(rewriter);
}

/// Makes a detector from settings as JSON; none give the defaults.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn promptpress_detector_new(
    settings: *const u8,
    settings_len: usize,
    out: Option<&mut MaybeUninit<Option<Box<promptpress_detector>>>>,
    error: Option<&mut MaybeUninit<promptpress_buffer>>,
) -> promptpress_status {
    // SAFETY: the caller passes a pointer with its length.
    unsafe {
        build(settings, settings_len, out, error, |settings| {
            promptpress_detector(Engine::new(Config::new(&settings, Job::Watch), Job::Watch))
        })
    }
}

/// Releases a detector, once no other thread uses it. Its exchanges stay valid.
#[unsafe(no_mangle)]
pub extern "C" fn promptpress_detector_free(detector: Option<Box<promptpress_detector>>) {
    drop(detector);
}

/// Compacts one tool result under the default settings. Any thread may call it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn promptpress_compact(
    text: *const u8,
    text_len: usize,
    out: Option<&mut MaybeUninit<promptpress_buffer>>,
) -> promptpress_status {
    let rewriter = promptpress_rewriter::new(Settings::new());
    let none = std::ptr::null();
    // SAFETY: the caller passes a pointer with its length.
    unsafe {
        promptpress_rewriter_compact_with_reason(
            Some(&rewriter),
            text,
            text_len,
            none,
            0,
            none,
            0,
            out,
            None,
        )
    }
}

/// Compacts one tool result. The tool's name and its call's arguments may be empty; with them, file text is
/// told better. `passed_over`, which may be NULL, gets the reason why the result was left alone, such as "file_call".
/// That is empty if the rules were applied, whether or not they changed anything.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn promptpress_rewriter_compact_with_reason(
    rewriter: Option<&promptpress_rewriter>,
    text: *const u8,
    text_len: usize,
    tool: *const u8,
    tool_len: usize,
    arguments: *const u8,
    arguments_len: usize,
    out: Option<&mut MaybeUninit<promptpress_buffer>>,
    passed_over: Option<&mut MaybeUninit<promptpress_text>>,
) -> promptpress_status {
    guard(|| {
        let passed_over = passed_over.map(|reason| reason.write(NO_REASON));
        let out = clear(out)?;
        let rewriter = rewriter.ok_or(PROMPTPRESS_NULL_POINTER)?;
        // SAFETY: the caller passes each pointer with its length.
        let (text, tool, arguments) = unsafe {
            (
                utf8(text, text_len)?,
                utf8(tool, tool_len)?,
                utf8(arguments, arguments_len)?,
            )
        };
        let compacted = rewriter
            .rules
            .compact(text, ToolCall::new().name(tool).arguments(arguments));
        if let Some((passed_over, reason)) = passed_over.zip(compacted.passed_over) {
            *passed_over = reason.name().into();
        }
        *out = promptpress_buffer::if_changed(compacted.text);
        Ok(())
    })
}

/// Minifies a tool's description and schema. The name and the description let more rules apply.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn promptpress_rewriter_minify_tool(
    rewriter: Option<&promptpress_rewriter>,
    name: *const u8,
    name_len: usize,
    description: *const u8,
    description_len: usize,
    schema: *const u8,
    schema_len: usize,
    out_description: Option<&mut MaybeUninit<promptpress_buffer>>,
    out_schema: Option<&mut MaybeUninit<promptpress_buffer>>,
    error: Option<&mut MaybeUninit<promptpress_buffer>>,
) -> promptpress_status {
    explain(error, |fail| {
        let outs = (clear(out_description), clear(out_schema));
        let out_description = outs.0?;
        let out_schema = outs.1?;
        let rewriter = rewriter.ok_or(PROMPTPRESS_NULL_POINTER)?;
        // SAFETY: the caller passes each pointer with its length.
        let (name, description, schema) = unsafe {
            (
                utf8(name, name_len)?,
                utf8(description, description_len)?,
                utf8(schema, schema_len)?,
            )
        };
        let tool = rewriter
            .rules
            .minify_tool(name, description, schema)
            .map_err(|error| fail(PROMPTPRESS_INVALID_JSON, error.to_string()))?;
        *out_description = promptpress_buffer::if_changed(tool.description);
        *out_schema = promptpress_buffer::if_changed(tool.schema);
        Ok(())
    })
}
