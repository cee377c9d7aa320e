//! The settings as JSON. Users store these files, so a key, once released, keeps its meaning.

use super::{Server, Settings};
use crate::json::{JsonError, Kind, Tape, Value};
use crate::rules::{Profile, Rule};
use crate::wire::Format;
use std::fmt;

/// The settings JSON is wrong. The message names the key.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SettingsError(String);

impl fmt::Display for SettingsError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for SettingsError {}

type Outcome<T = Settings> = Result<T, SettingsError>;
type Setter = fn(Settings, &Entry) -> Outcome;

const KEYS: &[(&str, Setter)] = &[
    ("profile", |s, e| Ok(s.profile(e.one_of(Profile::ALL)?))),
    ("schema_profile", |s, e| {
        Ok(s.schema_profile(e.one_of(Profile::ALL)?))
    }),
    ("result_profile", |s, e| {
        Ok(s.result_profile(e.one_of(Profile::ALL)?))
    }),
    ("rules", |s, e| {
        e.members(s, |s, name, on| {
            Ok(s.rule(choose("rule", name, Rule::ALL)?, on.flag()?))
        })
    }),
    ("limits", |s, e| e.section(s, LIMITS)),
    ("leave_tools", |s, e| {
        Ok(e.strings()?.into_iter().fold(s, Settings::leave_tool))
    }),
    ("compact_tools", |s, e| {
        Ok(e.strings()?.into_iter().fold(s, Settings::compact_tool))
    }),
    ("compact_unknown_calls", |s, e| {
        Ok(s.compact_unknown_calls(e.flag()?))
    }),
    ("refuse_oversize", |s, e| Ok(s.refuse_oversize(e.flag()?))),
    ("routes", |s, e| {
        e.members(s, |s, path, format| {
            Ok(s.route(path, format.one_of(Format::ALL)?))
        })
    }),
    ("dry_run", |s, e| Ok(s.dry_run(e.flag()?))),
    ("server", |s, e| Ok(s.server(e.one_of(Server::ALL)?))),
    ("window", |s, e| Ok(s.window(e.number()?))),
    ("ask_for_usage", |s, e| Ok(s.ask_for_usage(e.flag()?))),
    ("prevent_cut", |s, e| Ok(s.prevent_cut(e.flag()?))),
];

const LIMITS: &[(&str, Setter)] = &[
    ("min_result_bytes", |s, e| {
        Ok(s.min_result_bytes(e.number()?))
    }),
    ("max_result_bytes", |s, e| {
        Ok(s.max_result_bytes(e.number()?))
    }),
    ("max_description_chars", |s, e| {
        Ok(s.max_description_chars(e.number()?))
    }),
    ("max_body_bytes", |s, e| Ok(s.max_body_bytes(e.number()?))),
    ("max_anchor_bytes", |s, e| {
        Ok(s.max_anchor_bytes(e.number()?))
    }),
];

impl Settings {
    /// Reads settings from JSON. An unknown key, rule or profile is an error that names it.
    pub fn from_json(json: &str) -> Result<Self, SettingsError> {
        let json = json.strip_prefix('\u{feff}').unwrap_or(json);
        JsonError::check(json).map_err(|error| SettingsError(error.to_string()))?;
        let mut tape = Tape::default();
        let value = tape
            .parse(json)
            .map_err(|reason| SettingsError(format!("the settings can't be read: {reason}")))?;
        Entry {
            path: String::new(),
            value,
        }
        .section(Self::new(), KEYS)
    }
}

struct Entry<'t, 'a> {
    path: String,
    value: Value<'t, 'a>,
}

impl Entry<'_, '_> {
    fn wrong(&self, wanted: &str) -> SettingsError {
        SettingsError(match &*self.path {
            "" => format!("the settings must be {wanted}"),
            path => format!("`{path}` must be {wanted}"),
        })
    }

    fn members(
        &self,
        settings: Settings,
        set: impl Fn(Settings, &str, &Entry) -> Outcome,
    ) -> Outcome {
        if self.value.kind() != Kind::Object {
            return Err(self.wrong("an object"));
        }
        self.value
            .members()
            .try_fold(settings, |settings, (key, value)| {
                let key = key.decode_lossy();
                let path = if self.path.is_empty() {
                    key.to_string()
                } else {
                    format!("{}.{key}", self.path)
                };
                set(settings, &key, &Entry { path, value })
            })
    }

    fn section(&self, settings: Settings, keys: &[(&str, Setter)]) -> Outcome {
        self.members(settings, |settings, key, entry| {
            match keys.iter().find(|(known, _)| *known == key) {
                Some((_, set)) => set(settings, entry),
                None => Err(unknown(
                    "key",
                    &entry.path,
                    keys.iter().map(|(known, _)| known),
                )),
            }
        })
    }

    fn flag(&self) -> Outcome<bool> {
        self.value
            .raw()
            .parse()
            .map_err(|_| self.wrong("true or false"))
    }

    fn number<T: std::str::FromStr>(&self) -> Outcome<T> {
        self.value
            .raw()
            .parse()
            .map_err(|_| self.wrong("a whole number that is not negative"))
    }

    fn strings(&self) -> Outcome<Vec<String>> {
        let strings: Option<Vec<String>> = self
            .value
            .elements()
            .map(|value| value.string().map(Into::into))
            .collect();
        strings
            .filter(|_| self.value.kind() == Kind::Array)
            .ok_or_else(|| self.wrong("a list of strings"))
    }

    fn one_of<T: Copy + fmt::Display>(&self, all: &[T]) -> Outcome<T> {
        choose(
            &format!("`{}` value", self.path),
            &self.value.string().ok_or_else(|| self.wrong("a string"))?,
            all,
        )
    }
}

fn choose<T: Copy + fmt::Display>(what: &str, name: &str, all: &[T]) -> Outcome<T> {
    all.iter()
        .copied()
        .find(|known| known.to_string() == name)
        .ok_or_else(|| unknown(what, name, all.iter()))
}

fn unknown(
    what: &str,
    name: &str,
    known: impl Iterator<Item = impl fmt::Display>,
) -> SettingsError {
    let known: Vec<_> = known.map(|name| name.to_string()).collect();
    SettingsError(format!(
        "unknown {what} `{name}`; known are: {}",
        known.join(", ")
    ))
}
