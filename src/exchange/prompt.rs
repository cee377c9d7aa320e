//! The request as the model will get it: read once, after the rules, for all that watches or edits it.
//!
//! That one read gives the prompt's shape for cut detection, its layout for the cache, and the places of the fields
//! that we may edit. Every attempt to send the request, and so every `Watch`, shares it.

use super::config::Config;
use crate::base::doubt::Doubt;
use crate::base::notice::Notice;
use crate::base::reason::Reason;
use crate::cache::{CacheWatch, LayoutReader, MarkerPlan};
use crate::cut::Detector;
use crate::cut::{Shape, Stated};
use crate::json::{Patch, Splice};
use crate::local::{Fit, WindowChoice};
use crate::response::ResponseScanner;
use crate::wire::{
    self, Event, FieldEdits, Marker, Purpose, RequestFields, Route, ServerKind, SystemOutline,
};

/// What is known of whether the model reads each system message.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum MessageCheck {
    #[default]
    Unchecked,
    /// The template shows them all, as they came or as repaired. Or the model is hosted, and has no template to doubt.
    Passed,
    /// This says why they could not be checked or repaired.
    Failed(Notice),
}

pub(super) struct Prompt {
    pub detector: Detector,
    pub tag: Option<String>,
    /// What the settings and the route say of the server.
    pub stated: Stated,
    /// The settings show that the user counts on verdicts.
    pub is_counted_on: bool,
    pub fail_on_cut: bool,
    changes_nothing: bool,
    /// `None` if the body was not read.
    pub route: Option<Route>,
    pub shape: Result<Shape, Doubt>,
    pub fields: RequestFields,
    pub system_outline: SystemOutline,
    pub cache: Option<CacheWatch>,
    /// The cache markers that we add.
    pub markers: Vec<Marker>,
}

impl Prompt {
    /// For a body that was not read. Its verdict is `unknown`.
    pub fn unread(config: &Config, detector: &Detector, tag: Option<String>) -> Self {
        Self {
            detector: detector.clone(),
            tag,
            stated: Stated {
                window: config.stated_window,
                ..Stated::default()
            },
            is_counted_on: config.asks_for_protection(),
            fail_on_cut: false,
            changes_nothing: config.changes_nothing(),
            route: None,
            shape: Err(Doubt::UnreadRequest),
            fields: RequestFields::default(),
            system_outline: SystemOutline::default(),
            cache: None,
            markers: Vec::new(),
        }
    }

    /// Fills in an [`unread`](Self::unread) prompt.
    pub fn read(
        mut self,
        config: &Config,
        route: &Route,
        body: &[u8],
        markers: MarkerPlan,
    ) -> Self {
        self.route = Some(route.clone());
        self.stated.server = route.server_kind(config.server);
        self.shape = match route.purpose {
            Purpose::Prepare => Err(Doubt::NotGeneration),
            _ => self
                .read_body(config, route, body, markers)
                .map_err(|_| Doubt::UnreadRequest),
        };
        self.fail_on_cut = config.fail_on_cut && !config.changes_nothing() && self.shape.is_ok();
        self
    }

    fn read_body(
        &mut self,
        config: &Config,
        route: &Route,
        body: &[u8],
        markers: MarkerPlan,
    ) -> Result<Shape, Reason> {
        if body.len() > config.body_limit {
            return Err(Reason::TooLarge);
        }
        let text = wire::text(body)?;
        let mut fields = RequestFields::new(route);
        let mut system_outline = SystemOutline::new(route);
        let mut shape_reader = self.detector.shape_reader();
        let mut layout_reader = config
            .watches_cache(route)
            .then(|| LayoutReader::new(route, text));
        wire::read(route.api(), text, &mut |event| {
            if let Event::Item {
                key,
                index: None,
                value,
            } = event
            {
                fields.take(text, key, value);
            }
            system_outline.take(event);
            let content_hash = event.content_hash();
            shape_reader.take(event, content_hash);
            if let Some(reader) = &mut layout_reader {
                reader.take(event, content_hash);
            }
        })?;
        let shape = shape_reader.finish(route)?;
        self.fields = fields;
        self.system_outline = system_outline;
        if let Some(reader) = layout_reader
            && let Some((cache, markers)) =
                CacheWatch::begin(self.detector.conversations(), reader, route, body, markers)
        {
            self.cache = Some(cache);
            self.markers = markers;
        }
        Ok(shape)
    }

    /// Whether this server's template may have spoilt a system message.
    pub fn doubts_messages(&self, server: ServerKind, check: MessageCheck) -> bool {
        let is_hosted = server == ServerKind::Other || wire::is_cloud_model(&self.fields.model);
        check != MessageCheck::Passed && !is_hosted && self.system_outline.is_in_doubt(server)
    }

    /// Whether llama-server's refusal of a long prompt is to be put into the API's own words.
    pub fn rewords_overflow(&self) -> bool {
        let has_prompt = self.shape.is_ok() && !self.route.as_ref().is_some_and(Route::embeds);
        has_prompt && !self.changes_nothing
    }

    /// How the request is sent if the server is asked nothing.
    pub fn unasked_window(&self, config: &Config) -> WindowChoice {
        // On its own API, Ollama can be told to refuse a long prompt.
        let is_unguarded = self.route.as_ref().is_some_and(|route| {
            config.forbids_cuts() && config.may_edit_fields(route) && !route.is_ollamas()
        });
        WindowChoice {
            server: self.stated.server,
            notice: is_unguarded.then_some(Notice::CannotPreventCut),
            ..WindowChoice::default()
        }
    }

    /// The fields to add or change, for the request to get this window.
    pub fn field_edits(&self, config: &Config, window: &WindowChoice) -> FieldEdits {
        match &self.route {
            Some(route) if config.may_edit_fields(route) => FieldEdits {
                asks_for_usage: config.ask_for_usage || window.server == ServerKind::Ollama,
                forbids_cut: config.forbids_cuts()
                    && !matches!(window.fit, Fit::NeverCut | Fit::LeftAlone),
                set_by: window.set_by.clone(),
            },
            _ => FieldEdits::default(),
        }
    }

    /// Those edits and the markers, for the body that was read. `None` if there is nothing to change.
    pub fn patch(&self, body: &[u8], edits: &FieldEdits) -> Option<Patch> {
        if self.markers.is_empty() && !self.fields.are_changed_by(edits) {
            return None;
        }
        let text = wire::text(body).ok()?;
        let mut splice = Splice::new(text);
        self.fields.edit(text, edits, &mut splice);
        for marker in &self.markers {
            marker.write(text, &mut splice);
        }
        splice.into_patch()
    }

    /// A scanner for a response to this request.
    pub fn scanner(&self) -> ResponseScanner {
        let api = self.route.as_ref().map(|route| &route.api().response);
        let mut scanner = ResponseScanner::new(api);
        if self.shape.as_ref().is_ok_and(|shape| shape.has_format) {
            scanner.look_for_thinking();
        }
        scanner
    }
}
