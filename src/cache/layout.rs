//! A request as the hashes of its items, in the order in which a cache takes them.

use super::byte_share::ByteShare;
use crate::base::growth::push_bounded;
use crate::base::hash::{hash, mix};
use crate::json::{Value, offset_in};
use crate::wire::{
    self, ApiId, CacheApi, CacheTerms, Event, Feature, ItemBlocks, MarkerStyle, Role, Route,
    Section,
};
use serde::{Deserialize, Serialize};
use std::ops::Range;

/// A request of more items than this is not watched.
const MAX_ITEMS: usize = 1 << 16;

/// A tool, a part of the system text, a message, or a field that the cache goes by.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct PromptItem {
    pub hash: u64,
    /// Where it stands in the body.
    pub start: u32,
    pub bytes: u32,
    pub place: ItemPlace,
    pub blocks: ItemBlocks,
    /// For a message.
    pub role: Role,
}

/// Where an item stands, by the request's own keys. It has no `Option`s, which would double its size: a body may be
/// little more than very many small messages.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct ItemPlace {
    /// Among the format's fields.
    field: u8,
    /// In that field, or `NO_INDEX` if the field is no list.
    index: u32,
    /// For a tool in a list of several: that list among the format's, or else `NO_LIST`.
    list: u8,
    index_in_list: u16,
}

const NO_INDEX: u32 = u32::MAX;
const NO_LIST: u8 = u8::MAX;

impl ItemPlace {
    pub fn key(self, api: &CacheApi) -> &'static str {
        api.fields[usize::from(self.field)].0
    }

    pub fn write(self, api: &CacheApi) -> String {
        let mut text = self.key(api).to_owned();
        if self.index != NO_INDEX {
            text += &format!("[{}]", self.index);
        }
        if self.list != NO_LIST {
            text += &format!(
                ".{}[{}]",
                api.tool_lists[usize::from(self.list)],
                self.index_in_list
            );
        }
        text
    }
}

/// The end of a prefix: an item's position, how many of that item's blocks belong to the prefix, and the prefix's size.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(super) struct PrefixEnd {
    pub position: usize,
    pub blocks: usize,
    pub bytes: u64,
}

impl PrefixEnd {
    pub fn after(position: usize, bytes: u64) -> Self {
        Self {
            position,
            blocks: usize::MAX,
            bytes,
        }
    }
}

#[derive(Serialize, Deserialize)]
pub(super) struct PromptLayout {
    api_id: ApiId,
    /// Hashes the server and the scope.
    pub upstream: u64,
    pub model: u64,
    pub tools: Vec<PromptItem>,
    pub system: Vec<PromptItem>,
    /// Sorted by key.
    pub options: Vec<PromptItem>,
    pub history: Vec<PromptItem>,
    pub terms: CacheTerms,
    /// The server holds the earlier messages, so the request can't be compared with another.
    pub has_held_history: bool,
    /// See `wire::cache_step`.
    pub step: u64,
    /// A run of calls or of results counts as one block.
    pub joins_runs: bool,
    /// `None` if the request can take no marker.
    pub marker_style: Option<MarkerStyle>,
}

impl PromptLayout {
    pub fn api(&self) -> &'static CacheApi {
        self.api_id.api().cache
    }

    /// The messages that tell one conversation from another.
    pub fn dialogue(&self) -> impl DoubleEndedIterator<Item = &PromptItem> + Clone {
        self.history.iter().filter(|item| !item.is_instruction())
    }

    /// The system text, wherever it stands.
    pub fn instructions(&self) -> impl Iterator<Item = &PromptItem> {
        self.system
            .iter()
            .chain(self.history.iter().take_while(|item| item.is_instruction()))
    }

    /// Hashes all but the dialogue.
    pub fn head(&self) -> u64 {
        let items = self
            .tools
            .iter()
            .chain(self.instructions())
            .chain(&self.options);
        items.fold(self.model, |total, item| mix(total, item.hash))
    }

    /// The tools, the system text and the messages, in the cache's order.
    pub fn items(&self) -> impl DoubleEndedIterator<Item = &PromptItem> {
        self.tools.iter().chain(&self.system).chain(&self.history)
    }

    /// The item at this position among those, with its section.
    pub fn item_mut(&mut self, mut position: usize) -> Option<(&mut PromptItem, Section)> {
        for (items, section) in [
            (&mut self.tools, Section::Tools),
            (&mut self.system, Section::System),
            (&mut self.history, Section::History),
        ] {
            match position.checked_sub(items.len()) {
                Some(further) => position = further,
                None => return Some((&mut items[position], section)),
            }
        }
        None
    }

    /// The position of the first message.
    pub fn history_start(&self) -> usize {
        self.tools.len() + self.system.len()
    }

    fn bytes_of_first(&self, items: usize) -> u64 {
        let first = self.items().take(items);
        first.map(|item| u64::from(item.bytes)).sum()
    }

    pub fn end_after(&self, position: usize) -> PrefixEnd {
        PrefixEnd::after(position, self.bytes_of_first(position + 1))
    }

    /// The end of the tools and the system text, if there are any.
    pub fn head_end(&self) -> Option<PrefixEnd> {
        let items = self.tools.len() + self.instructions().count();
        Some(self.end_after(items.checked_sub(1)?))
    }

    /// How many of the model's messages stand before this position.
    pub fn replies_before(&self, position: usize) -> usize {
        let before = self.items().take(position);
        before.filter(|item| item.role == Role::Assistant).count()
    }

    /// How many items stand up to the last marker.
    pub fn marked_items(&self) -> usize {
        let is_unmarked = |item: &&PromptItem| item.blocks.markers() == 0;
        let unmarked = match self.terms.has_top_marker {
            true => 0,
            false => self.items().rev().take_while(is_unmarked).count(),
        };
        self.history_start() + self.history.len() - unmarked
    }

    pub fn marked_share(&self) -> ByteShare {
        ByteShare {
            part_bytes: self.bytes_of_first(self.marked_items()),
            whole_bytes: self.bytes_of_first(usize::MAX),
        }
    }

    /// The last message with a marker.
    pub fn last_marked(&self) -> Option<usize> {
        let is_marked = |(index, item): (usize, &PromptItem)| {
            item.blocks.markers() > 0
                || (self.terms.has_top_marker && index + 1 == self.history.len())
        };
        self.history.iter().enumerate().rposition(is_marked)
    }

    /// How many blocks lie between the end of a message and the next marker, if one follows.
    pub fn blocks_to_marker(&self, message: usize) -> Option<u32> {
        let later = self.history.get(message..=self.last_marked()?)?;
        let marked = later
            .iter()
            .position(|item| item.blocks.markers() > 0)
            .unwrap_or(later.len().checked_sub(1)?);
        let blocks = |item: &PromptItem| {
            u32::from(if self.joins_runs {
                item.blocks.runs
            } else {
                item.blocks.count
            })
        };
        Some(later[1..=marked].iter().map(blocks).sum())
    }

    pub fn item_count(&self) -> usize {
        self.tools.len() + self.system.len() + self.options.len() + self.history.len()
    }
}

impl PromptItem {
    pub fn span(&self) -> Range<usize> {
        self.start as usize..self.start as usize + self.bytes as usize
    }

    pub fn is_instruction(&self) -> bool {
        matches!(self.role, Role::System | Role::Developer)
    }
}

/// Adds up a request's events into its layout.
pub(crate) struct LayoutReader<'a> {
    body: &'a str,
    /// The body holds a hash of itself.
    is_self_signed: bool,
    is_cache_off: bool,
    layout: PromptLayout,
    model: Option<String>,
    /// The item of the history whose message is to come.
    open: Option<PromptItem>,
    /// These count for some models only, and the model may come last.
    billing_line: Option<PromptItem>,
    claudes_options: Vec<PromptItem>,
    deferred_tools: Vec<PromptItem>,
}

impl<'a> LayoutReader<'a> {
    pub fn new(route: &Route, body: &'a str) -> Self {
        let layout = PromptLayout {
            api_id: route.api_id(),
            upstream: 0,
            model: 0,
            tools: Vec::new(),
            system: Vec::new(),
            options: Vec::new(),
            history: Vec::new(),
            terms: CacheTerms::default(),
            has_held_history: false,
            step: 0,
            marker_style: None,
            joins_runs: route.is_anthropics_own(),
        };
        Self {
            layout,
            body,
            is_self_signed: false,
            is_cache_off: false,
            model: None,
            open: None,
            billing_line: None,
            claudes_options: Vec::new(),
            deferred_tools: Vec::new(),
        }
    }

    /// `content_hash` is the event's own.
    pub fn take(&mut self, event: Event, content_hash: Option<u64>) {
        match event {
            Event::Model(model) => self.model = Some(wire::model_name(model)),
            Event::Item { key, index, value } if self.layout.item_count() <= MAX_ITEMS => {
                self.add_item(key, index, value)
            }
            Event::Feature(Feature::SelfSigned) => self.is_self_signed = true,
            Event::Feature(Feature::CacheOff) => self.is_cache_off = true,
            Event::Feature(Feature::HeldHistory) => self.layout.has_held_history = true,
            Event::Message { role, .. } => {
                if let Some((item, hash)) = self.open.take().zip(content_hash) {
                    push_bounded(&mut self.layout.history, PromptItem { hash, role, ..item });
                }
            }
            _ => {}
        }
    }

    fn add_item(&mut self, key: &str, index: Option<u32>, value: Value) {
        let api = self.layout.api();
        self.layout.terms.take(api, key, value);
        for (field, (name, _)) in api.fields.iter().enumerate() {
            match name.strip_prefix(key) {
                Some("") => self.add_field(field, index, value),
                Some(rest) if rest.starts_with('.') => {
                    self.add_field(field, None, value.get(&rest[1..]))
                }
                _ => {}
            }
        }
    }

    fn add_field(&mut self, field: usize, index: Option<u32>, value: Value) {
        let api = self.layout.api();
        let section = api.fields[field].1;
        let place = ItemPlace {
            field: field as u8,
            index: index.unwrap_or(NO_INDEX),
            list: NO_LIST,
            index_in_list: 0,
        };
        let mut lists = (0..)
            .zip(api.tool_lists)
            .map(|(list, name)| (list, value.get(name)));
        let tool_list = match section {
            Section::Tools => lists.find(|(_, tools)| tools.is_set()),
            _ => None,
        };
        match tool_list {
            None => self.add(section, place, value),
            Some((list, tools)) => {
                let mut count: u16 = 0;
                tools.each_element(|tool| {
                    self.add(
                        section,
                        ItemPlace {
                            list,
                            index_in_list: count,
                            ..place
                        },
                        tool,
                    );
                    count = count.saturating_add(1);
                });
            }
        }
    }

    fn add(&mut self, section: Section, place: ItemPlace, value: Value) {
        let is_text = !matches!(section, Section::Option | Section::ClaudesOption);
        let blocks = if is_text {
            ItemBlocks::of(value)
        } else {
            ItemBlocks::default()
        };
        self.layout.terms.add(blocks);
        let item = PromptItem {
            blocks,
            hash: 0,
            start: if value.exists() {
                offset_in(self.body, value.raw()) as u32
            } else {
                0
            },
            bytes: value.raw().len() as u32,
            place,
            role: Role::Other,
        };
        let is_full = self.layout.item_count() > MAX_ITEMS;
        let items = match section {
            _ if is_full => return,
            Section::Option | Section::ClaudesOption if !value.is_set() => return,
            Section::History => return self.open = Some(item),
            Section::Tools if wire::is_deferred(value) => match self.deferred_tools.len() {
                ..MAX_ITEMS => &mut self.deferred_tools,
                _ => return,
            },
            Section::Tools => &mut self.layout.tools,
            Section::System if self.layout.system.is_empty() && wire::is_billing_line(value) => {
                return self.billing_line =
                    wire::content_hash(value).map(|hash| PromptItem { hash, ..item });
            }
            Section::System => &mut self.layout.system,
            Section::ClaudesOption => &mut self.claudes_options,
            Section::Option => &mut self.layout.options,
        };
        match (wire::content_hash(value), items.last_mut()) {
            (Some(hash), _) => items.push(PromptItem {
                hash: mix(place.field.into(), hash),
                ..item
            }),
            // A marker that is an element of its own stands on the one before it.
            (None, Some(last)) => {
                (last.blocks.short_markers, last.blocks.long_markers) =
                    (blocks.short_markers, blocks.long_markers)
            }
            (None, None) => {}
        }
    }

    /// How much of this request its markers cover.
    #[cfg(feature = "cli")]
    pub fn marked_share(route: &Route, body: &'a str) -> ByteShare {
        let mut reader = Self::new(route, body);
        // A body that can't be read to its end has the items that came before the fault.
        let _ = wire::read(route.api(), body, &mut |event| reader.take(event, Some(0)));
        reader.layout.marked_share()
    }

    /// `None` if the request is not watched.
    pub(super) fn finish(self, route: &Route) -> Option<PromptLayout> {
        let mut layout = self.layout;
        let model = self.model.or_else(|| route.model()).unwrap_or_default();
        layout.model = hash(0, model.as_bytes());
        layout.upstream = hash(
            hash(route.format() as u64, route.server().as_bytes()),
            route.scope.as_bytes(),
        );
        if wire::is_claude(&model) {
            layout.options.extend(self.claudes_options);
        } else {
            layout.system.splice(..0, self.billing_line);
        }
        if !route.defers_tools(&model) {
            layout.tools.extend(self.deferred_tools);
            layout.tools.sort_unstable_by_key(|tool| tool.start);
        }
        layout
            .options
            .sort_unstable_by_key(|item| (item.place.field, item.start));
        layout.terms.needs_markers |= (layout.api().needs_markers)(&model);
        if !self.is_self_signed {
            layout.marker_style = route.marker_style(&model);
        }
        layout.step = wire::cache_step(&model);
        layout.history.shrink_to_fit();
        (!self.is_cache_off && layout.item_count() <= MAX_ITEMS).then_some(layout)
    }
}
