//! Sets the fields of a request that a user can opt into. Each format lists its own.

use crate::json::{Kind, Splice, Value};
use crate::wire::{Aim, Amendment};

/// One amendment, with what the request has in its place.
pub(super) struct Amender<'a> {
    amendment: &'static Amendment,
    meets_condition: bool,
    field: ClientField<'a>,
}

/// What the client wrote, as slices of the body.
#[derive(Clone, Copy)]
enum ClientField<'a> {
    Absent,
    /// `null`, where an object of options belongs.
    NoOptions(&'a str),
    /// An object of options that lacks ours.
    OtherOptions(&'a str),
    Chosen(&'a str),
}

impl<'a> Amender<'a> {
    pub fn new(amendment: &'static Amendment) -> Self {
        Self {
            amendment,
            meets_condition: amendment.only_if.is_none(),
            field: ClientField::Absent,
        }
    }

    pub fn aim(&self) -> Aim {
        self.amendment.aim
    }

    /// Looks at a top-level field.
    pub fn take(&mut self, key: &str, value: Value<'_, 'a>) {
        if self.amendment.only_if == Some(key) {
            self.meets_condition = value.raw() == "true";
        }
        if self.amendment.key != key {
            return;
        }
        self.field = match (self.amendment.inner_key, value.kind()) {
            (Some(_), Kind::Null) => ClientField::NoOptions(value.raw()),
            (Some(inner), Kind::Object) if value.get(inner).exists() => {
                ClientField::Chosen(value.get(inner).raw())
            }
            (Some(_), Kind::Object) => ClientField::OtherOptions(value.raw()),
            // The server will refuse this, and that is for the client to see.
            (Some(_), _) => ClientField::Chosen(""),
            (None, _) => ClientField::Chosen(value.raw()),
        };
    }

    /// Adds the edit to `splice`, and tells whether there is one.
    pub fn edit(&self, body: &str, splice: &mut Splice) -> bool {
        if !self.meets_condition {
            return false;
        }
        let Amendment {
            key,
            inner_key,
            value,
            replaces,
            ..
        } = self.amendment;
        let member = format!("\"{}\":{value}", inner_key.unwrap_or(key));
        match self.field {
            ClientField::Absent if inner_key.is_some() => {
                splice.add_member(body.trim_ascii(), &format!("\"{key}\":{{{member}}}"))
            }
            ClientField::Absent => splice.add_member(body.trim_ascii(), &member),
            ClientField::NoOptions(null) => splice.replace(null, &format!("{{{member}}}")),
            ClientField::OtherOptions(options) => splice.add_member(options, &member),
            ClientField::Chosen(own) if replaces.contains(&own) => splice.replace(own, value),
            ClientField::Chosen(_) => return false,
        }
        true
    }
}
