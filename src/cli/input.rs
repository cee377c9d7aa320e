//! Reading files as people save them.

use crate::cli::messages::one_line;
use anyhow::{Context, Result, anyhow};
use encoding_rs::{Encoding, UTF_8};
use std::borrow::Cow;
use std::io::Read;
use std::path::Path;

pub fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

/// As messages and reports show it.
pub fn name(path: &Path) -> String {
    if is_standard_input(path) {
        "standard input".to_owned()
    } else {
        one_line(&path.to_string_lossy())
    }
}

pub fn open(path: &Path) -> std::io::Result<Box<dyn Read>> {
    Ok(if is_standard_input(path) {
        Box::new(std::io::stdin())
    } else {
        Box::new(std::fs::File::open(path)?)
    })
}

pub fn read_bytes(path: &Path) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let outcome = open(path).and_then(|mut file| file.read_to_end(&mut bytes));
    outcome.with_context(|| format!("can't read {}", name(path)))?;
    Ok(bytes)
}

/// UTF-8, or what a byte-order mark says.
pub fn decode(bytes: &[u8]) -> Result<Cow<'_, str>> {
    let (encoding, mark) = Encoding::for_bom(bytes).unwrap_or((UTF_8, 0));
    let bytes = &bytes[mark..];
    encoding
        .decode_without_bom_handling_and_without_replacement(bytes)
        .ok_or_else(|| {
            if encoding != UTF_8 {
                return anyhow!("not valid {}; save the file as UTF-8", encoding.name());
            }
            let line = bytes[..Encoding::utf8_valid_up_to(bytes)]
                .split(|&byte| byte == b'\n')
                .count();
            anyhow!("line {line} is not UTF-8; save the file as UTF-8")
        })
}

pub fn read_text(path: &Path) -> Result<String> {
    Ok(decode(&read_bytes(path)?)
        .with_context(|| name(path))?
        .into_owned())
}
