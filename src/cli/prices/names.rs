//! Tells one model under the many names that providers, gateways and clouds give it.

/// Without a gateway's prefix, such as `anthropic/`.
pub fn bare(model: &str) -> &str {
    model.rsplit('/').next().unwrap_or(model)
}

/// Also without a date, and for Claude without what Bedrock, Vertex, OpenRouter and Claude Code add.
pub fn plain(model: &str) -> String {
    let name = bare(model).to_ascii_lowercase();
    let name = match name.find("claude-") {
        Some(start) => {
            let name = name[start..].split(['@', '[']).next().unwrap_or_default();
            let revision = name.rsplit_once("-v");
            let revision = revision.filter(|(_, rest)| has_only(rest, ":"));
            revision.map_or(name, |(name, _)| name).replace('.', "-")
        }
        None => name,
    };
    let dated = name.rmatch_indices("-20").find(|(start, _)| {
        let date = &name[start + 1..];
        date.len() >= "20260101".len() && has_only(date, "-")
    });
    dated.map_or(&*name, |(start, _)| &name[..start]).to_owned()
}

/// Whether it is digits and these signs.
fn has_only(text: &str, signs: &str) -> bool {
    !text.is_empty()
        && text
            .chars()
            .all(|c| c.is_ascii_digit() || signs.contains(c))
}

/// A plain name's words, and its version: `claude-opus` and 5.6, or `gpt-sol` and 6.1.
pub fn family_and_version(plain: &str) -> (String, Vec<u32>) {
    let mut words = Vec::new();
    let mut version = Vec::new();
    for part in plain.split(['-', '.']) {
        match part.parse() {
            Ok(number) => version.push(number),
            Err(_) => words.push(part),
        }
    }
    (words.join("-"), version)
}
