//! Reads the variables that `run` was started with.

use super::base_url::LOOPBACK;
use anyhow::{Result, bail};
use std::env::{self, VarError};

/// `None` if it is unset or blank, which clients take alike.
pub fn value_of(name: &str) -> Result<Option<String>> {
    match env::var(name) {
        Ok(value) if value.trim().is_empty() => Ok(None),
        Ok(value) => Ok(Some(value)),
        Err(VarError::NotPresent) => Ok(None),
        Err(VarError::NotUnicode(_)) => bail!("{name} is not UTF-8"),
    }
}

/// The values that keep an office's proxy from getting the calls to loopback. Clients differ in which spelling they read.
pub fn no_proxy_with_loopback() -> Result<[(&'static str, String); 2]> {
    let upper = value_of("NO_PROXY")?;
    let lower = value_of("no_proxy")?;
    let with_loopback = |hosts: Option<&String>| match hosts {
        None => LOOPBACK.to_owned(),
        Some(all) if all == "*" => all.clone(),
        Some(hosts) => format!("{hosts},{LOOPBACK}"),
    };
    Ok([
        ("NO_PROXY", with_loopback(upper.as_ref().or(lower.as_ref()))),
        ("no_proxy", with_loopback(lower.as_ref().or(upper.as_ref()))),
    ])
}
