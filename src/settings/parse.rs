//! The settings as JSON. Users store these files, so a key, once released, keeps its meaning.

use super::builder::Settings;
use crate::json::{JsonError, Kind, Tape, Value};
use crate::profile::Profile;
use crate::rules::Rule;
use crate::wire::{Format, Server};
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

type Parsed<T = Settings> = Result<T, SettingsError>;
type Setter = fn(Settings, &Entry) -> Parsed;

const KEYS: &[(&str, Setter)] = &[
    ("profile", |settings, entry| {
        Ok(settings.profile(entry.profile()?))
    }),
    ("schema_profile", |settings, entry| {
        Ok(settings.schema_profile(entry.profile()?))
    }),
    ("result_profile", |settings, entry| {
        Ok(settings.result_profile(entry.profile()?))
    }),
    ("model_profiles", |settings, entry| {
        entry.members(settings, set_model_profile)
    }),
    ("keep_shape", |settings, entry| {
        Ok(settings.keep_shape(entry.flag()?))
    }),
    ("rules", set_rules),
    ("limits", |settings, entry| entry.section(settings, LIMITS)),
    ("leave_tools", |settings, entry| {
        entry.strings(settings, Settings::leave_tool)
    }),
    ("compact_tools", |settings, entry| {
        entry.strings(settings, Settings::compact_tool)
    }),
    ("compact_unknown_calls", |settings, entry| {
        Ok(settings.compact_unknown_calls(entry.flag()?))
    }),
    ("refuse_oversize", |settings, entry| {
        Ok(settings.refuse_oversize(entry.flag()?))
    }),
    ("routes", |settings, entry| {
        entry.members(settings, set_route)
    }),
    ("dry_run", |settings, entry| {
        Ok(settings.dry_run(entry.flag()?))
    }),
    ("server", |settings, entry| {
        Ok(settings.server(entry.one_of(Server::ALL)?))
    }),
    ("window", |settings, entry| {
        Ok(settings.window(entry.number()?))
    }),
    ("ask_for_usage", |settings, entry| {
        Ok(settings.ask_for_usage(entry.flag()?))
    }),
    ("prevent_cut", |settings, entry| {
        Ok(settings.prevent_cut(entry.flag()?))
    }),
    ("watch_cache", |settings, entry| {
        Ok(settings.watch_cache(entry.flag()?))
    }),
    ("grow_window", |settings, entry| {
        Ok(settings.grow_window(entry.number()?))
    }),
];

const LIMITS: &[(&str, Setter)] = &[
    ("min_result_bytes", |settings, entry| {
        Ok(settings.min_result_bytes(entry.number()?))
    }),
    ("max_result_bytes", |settings, entry| {
        Ok(settings.max_result_bytes(entry.number()?))
    }),
    ("max_description_chars", |settings, entry| {
        Ok(settings.max_description_chars(entry.number()?))
    }),
    ("max_body_bytes", |settings, entry| {
        Ok(settings.max_body_bytes(entry.number()?))
    }),
    ("max_anchor_bytes", |settings, entry| {
        Ok(settings.max_anchor_bytes(entry.number()?))
    }),
];

fn set_rules(settings: Settings, rules: &Entry) -> Parsed {
    let is_named = |rule: Rule| rules.value.get(rule.name()).exists();
    rules.members(settings, |settings, name, on| match Rule::from_name(name) {
        Some(rule) => Ok(settings.rule(rule, on.flag()?)),
        None => settings
            .former_rule(name, on.flag()?, is_named)
            .ok_or_else(|| unknown("rule", name, Rule::ALL.iter())),
    })
}

fn set_model_profile(settings: Settings, model: &str, profile: &Entry) -> Parsed {
    Ok(settings.model_profile(model, profile.profile()?))
}

fn set_route(settings: Settings, path: &str, format: &Entry) -> Parsed {
    Ok(settings.route(path, format.one_of(Format::ALL)?))
}

impl Settings {
    /// Reads settings from JSON. An unknown key, rule or profile is an error that names it.
    /// The name of a rule that is gone gives a [`warning`](Self::warning).
    pub fn from_json(json: &str) -> Result<Self, SettingsError> {
        let json = json.strip_prefix('\u{feff}').unwrap_or(json);
        JsonError::check(json).map_err(|error| SettingsError(error.to_string()))?;
        let mut tape = Tape::default();
        let value = tape
            .parse(json)
            .map_err(|reason| SettingsError(format!("the settings can't be read: {reason}")))?;
        let whole = Entry {
            path: String::new(),
            value,
        };
        let settings = whole.section(Self::new(), KEYS)?;
        #[cfg(feature = "tracing")]
        if let Some(warning) = settings.warning() {
            tracing::warn!("{warning}");
        }
        Ok(settings)
    }
}

/// A value of the settings, with the keys that lead to it.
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
        set: impl Fn(Settings, &str, &Entry) -> Parsed,
    ) -> Parsed {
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

    fn section(&self, settings: Settings, keys: &[(&str, Setter)]) -> Parsed {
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

    fn flag(&self) -> Parsed<bool> {
        self.value
            .raw()
            .parse()
            .map_err(|_| self.wrong("true or false"))
    }

    fn number<T: std::str::FromStr>(&self) -> Parsed<T> {
        self.value
            .raw()
            .parse()
            .map_err(|_| self.wrong("a whole number that is not negative"))
    }

    fn strings(&self, settings: Settings, add: fn(Settings, String) -> Settings) -> Parsed {
        let wrong = || self.wrong("a list of strings");
        if self.value.kind() != Kind::Array {
            return Err(wrong());
        }
        self.value.elements().try_fold(settings, |settings, value| {
            Ok(add(
                settings,
                value.string().ok_or_else(wrong)?.into_owned(),
            ))
        })
    }

    fn profile(&self) -> Parsed<Profile> {
        let known = self
            .value
            .string()
            .and_then(|name| Profile::from_name(&name));
        known.map_or_else(|| self.one_of(Profile::ALL), Ok)
    }

    fn one_of<T: Copy + fmt::Display>(&self, all: &[T]) -> Parsed<T> {
        choose(
            &format!("`{}` value", self.path),
            &self.value.string().ok_or_else(|| self.wrong("a string"))?,
            all,
        )
    }
}

fn choose<T: Copy + fmt::Display>(what: &str, name: &str, all: &[T]) -> Parsed<T> {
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
