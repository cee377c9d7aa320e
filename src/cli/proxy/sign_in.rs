//! Keeps Codex's ChatGPT sign-in from a server that it is not meant for.
//!
//! Alone, Codex does not read `OPENAI_BASE_URL`. Under `run` it goes there, but the user may have set that variable
//! for another program, and the token opens their whole ChatGPT account.

use super::failure::Failure;
use crate::cli::connect::is_loopback;
use crate::wire::ErrorKind;
use http::{HeaderMap, Uri};

/// Codex sends it beside the token of a sign-in, and never with an API key.
const ACCOUNT_HEADER: &str = "chatgpt-account-id";

/// Fails if the request would take a sign-in off this machine, to another server than ChatGPT's.
pub fn check_destination(headers: &HeaderMap, upstream: &Uri) -> Result<(), Failure> {
    let is_chatgpt =
        upstream.scheme_str() == Some("https") && upstream.host() == Some("chatgpt.com");
    if !headers.contains_key(ACCOUNT_HEADER) || is_chatgpt || is_loopback(upstream) {
        return Ok(());
    }
    Err(Failure::new(
        ErrorKind::Forbidden,
        "Codex is signed in with ChatGPT, and `promptpress run` sends that sign-in to no other server. \
         Use --provider chatgpt, with OPENAI_BASE_URL and OPENAI_API_BASE unset. \
         For a gateway of your own, use `promptpress proxy`",
    ))
}

#[test]
fn a_sign_in_goes_only_to_chatgpt_or_stays_on_this_machine() {
    let signed_in = HeaderMap::from_iter([(ACCOUNT_HEADER.parse().unwrap(), 7.into())]);
    for (upstream, may_go) in [
        ("https://chatgpt.com", true),
        ("http://localhost:4000", true),
        ("http://chatgpt.com", false),
        ("https://chatgpt.com.a.test", false),
        ("https://api.openai.com", false),
    ] {
        let upstream = Uri::from_static(upstream);
        assert_eq!(check_destination(&signed_in, &upstream).is_ok(), may_go);
        assert!(check_destination(&HeaderMap::new(), &upstream).is_ok());
    }
}
