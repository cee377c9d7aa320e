//! The settings as JSON, with only what they state.

use super::builder::Settings;
use crate::rules::Rule;
use serde_json::{Value, json};

impl Settings {
    pub(crate) fn to_value(&self) -> Value {
        let is_switched = |rule: &&Rule| self.switched_on.with_all(self.switched_off).has(**rule);
        let rules = Rule::ALL.iter().filter(is_switched);
        let limits = json!({
            "min_result_bytes": self.min_result_bytes,
            "max_result_bytes": self.max_result_bytes,
            "max_description_chars": self.max_description_chars,
            "max_body_bytes": self.max_body_bytes,
            "max_anchor_bytes": self.max_anchor_bytes,
        });
        let mut settings = stated(json!({
            "profile": self.profile,
            "model_profiles": by_pattern(&self.model_profiles),
            "schema_profile": self.schema_profile,
            "result_profile": self.result_profile,
            "keep_shape": self.keep_shape,
            "rules": rules.map(|&rule| (rule.name(), self.switched_on.has(rule))).collect::<Value>(),
            "limits": stated(limits),
            "leave_tools": self.leave_tools,
            "compact_tools": self.compact_tools,
            "compact_unknown_calls": self.compact_unknown_calls,
            "routes": by_pattern(&self.routes),
            "dry_run": self.dry_run,
            "refuse_oversize": self.refuse_oversize,
            "server": self.server,
            "window": self.window,
            "ask_for_usage": self.ask_for_usage,
            "prevent_cut": self.prevent_cut,
            "grow_window": self.grow_window,
        }));
        // Here `false` is not the same as saying nothing.
        if let Some(watches) = self.watch_cache {
            settings["watch_cache"] = watches.into();
        }
        settings
    }
}

fn by_pattern(entries: &[(String, impl ToString)]) -> Value {
    entries
        .iter()
        .map(|(pattern, name)| (pattern, name.to_string()))
        .collect()
}

fn stated(mut object: Value) -> Value {
    let unstated = [Value::Null, json!(false), json!([]), json!({})];
    if let Some(members) = object.as_object_mut() {
        members.retain(|_, value| !unstated.contains(value));
    }
    object
}
