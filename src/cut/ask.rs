//! The two changes to a request that a user can opt into for the detector's sake.

use crate::json::{self, Kind, Splice};

/// Adds `"truncate":false`, unless the client has chosen.
pub(super) fn forbid_truncation(body: &str) -> Option<String> {
    let mut chosen = false;
    json::read_fields(body, |key, _| chosen |= key == "truncate").ok()?;
    let mut splice = Splice::new(body);
    if !chosen {
        add_member(&mut splice, body.trim_ascii(), "\"truncate\":false");
    }
    splice.finish()
}

/// Sets `stream_options.include_usage` on a streamed request that lacks it.
pub(super) fn include_usage(body: &str) -> Option<String> {
    let (mut streams, mut options) = (false, None);
    json::read_fields(body, |key, value| match (key, value) {
        ("stream", Ok(value)) => streams = value.raw() == "true",
        ("stream_options", Ok(value)) => {
            options = Some((value.kind(), value.raw(), value.get("include_usage").raw()))
        }
        _ => {}
    })
    .ok()?;
    let mut splice = Splice::new(body);
    match options {
        _ if !streams => {}
        None => add_member(
            &mut splice,
            body.trim_ascii(),
            r#""stream_options":{"include_usage":true}"#,
        ),
        Some((Kind::Null, null, _)) => splice.replace(null, r#"{"include_usage":true}"#.to_owned()),
        Some((Kind::Object, object, "")) => {
            add_member(&mut splice, object, r#""include_usage":true"#)
        }
        Some((Kind::Object, _, flag @ ("false" | "null"))) => {
            splice.replace(flag, "true".to_owned())
        }
        Some(_) => {}
    }
    splice.finish()
}

fn add_member(splice: &mut Splice, object: &str, member: &str) {
    let content = object[..object.len() - 1].trim_ascii_end();
    let end = content.len();
    splice.replace(
        &object[end..end],
        if content == "{" {
            member.to_owned()
        } else {
            format!(",{member}")
        },
    );
}
