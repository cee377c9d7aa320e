//! A request as the hashes of its items, in the order in which a cache takes them.

use crate::base::hash::{hash, mix};
use crate::json::Value;
use crate::wire::{self, CacheApi, CacheTerms, Event, Role, Route, Section};

/// A request of more items than this is not watched.
const MOST_ITEMS: usize = 1 << 16;

/// A tool, a part of the system text, a message, or a field that the cache goes by.
#[derive(Clone, Copy)]
pub(super) struct PromptItem {
    pub hash: u64,
    pub bytes: u32,
    pub place: ItemPlace,
    /// For a message.
    pub role: Role,
}

/// Where an item stands, by the request's own keys.
#[derive(Clone, Copy)]
pub(super) struct ItemPlace {
    /// Among the format's fields.
    field: u8,
    index: Option<u32>,
    /// For a tool in a list of several: that list among the format's, and the index in it.
    inner: Option<(u8, u16)>,
}

impl ItemPlace {
    pub fn key(self, api: &CacheApi) -> &'static str {
        api.fields[usize::from(self.field)].0
    }

    pub fn write(self, api: &CacheApi) -> String {
        let mut text = self.key(api).to_owned();
        text.extend(self.index.map(|index| format!("[{index}]")));
        text.extend(
            self.inner
                .map(|(list, index)| format!(".{}[{index}]", api.tool_lists[usize::from(list)])),
        );
        text
    }
}

pub(super) struct PromptLayout {
    pub api: &'static CacheApi,
    /// Hashes the server and the scope.
    pub upstream: u64,
    pub model: u64,
    pub tools: Vec<PromptItem>,
    pub system: Vec<PromptItem>,
    /// Sorted by key.
    pub options: Vec<PromptItem>,
    pub history: Vec<PromptItem>,
    pub terms: CacheTerms,
}

impl PromptLayout {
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

    pub fn item_count(&self) -> usize {
        self.tools.len() + self.system.len() + self.options.len() + self.history.len()
    }
}

impl PromptItem {
    fn is_instruction(&self) -> bool {
        matches!(self.role, Role::System | Role::Developer)
    }
}

/// Adds up a request's events into its layout.
pub(crate) struct LayoutReader {
    layout: PromptLayout,
    model: Option<String>,
    /// The item of the history whose message is to come.
    open: Option<PromptItem>,
}

impl LayoutReader {
    pub fn new(route: &Route) -> Self {
        let layout = PromptLayout {
            api: route.api().cache,
            upstream: 0,
            model: 0,
            tools: Vec::new(),
            system: Vec::new(),
            options: Vec::new(),
            history: Vec::new(),
            terms: CacheTerms::default(),
        };
        Self {
            layout,
            model: None,
            open: None,
        }
    }

    /// `fingerprint` is the event's own.
    pub fn take(&mut self, event: Event, fingerprint: Option<u64>) {
        match event {
            Event::Model(model) => self.model = Some(wire::model_name(model)),
            Event::Item { key, index, value } if self.layout.item_count() <= MOST_ITEMS => {
                self.add_item(key, index, value)
            }
            Event::Message { role, .. } => {
                if let Some((item, hash)) = self.open.take().zip(fingerprint) {
                    self.layout.history.push(PromptItem { hash, role, ..item });
                }
            }
            _ => {}
        }
    }

    fn add_item(&mut self, key: &str, index: Option<u32>, value: Value) {
        let api = self.layout.api;
        self.layout.terms.take(key, value);
        let Some(field) = api.fields.iter().position(|(name, _)| *name == key) else {
            return;
        };
        let section = api.fields[field].1;
        let place = ItemPlace {
            field: field as u8,
            index,
            inner: None,
        };
        let lists = (0..)
            .zip(api.tool_lists)
            .map(|(list, name)| (list, value.get(name)));
        match lists
            .filter(|_| section == Section::Tools)
            .find(|(_, tools)| tools.is_set())
        {
            None => self.add(section, place, value),
            Some((list, tools)) => {
                let mut count: u16 = 0;
                tools.each_element(|tool| {
                    self.add(
                        section,
                        ItemPlace {
                            inner: Some((list, count)),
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
        let item = PromptItem {
            hash: 0,
            bytes: value.raw().len() as u32,
            place,
            role: Role::Other,
        };
        let is_full = self.layout.item_count() > MOST_ITEMS;
        let items = match section {
            _ if is_full || wire::is_outside_prompt(section, value) => return,
            Section::History => return self.open = Some(item),
            Section::Tools => &mut self.layout.tools,
            Section::System => &mut self.layout.system,
            Section::Option => &mut self.layout.options,
        };
        items.extend(wire::fingerprint(value).map(|hash| PromptItem {
            hash: mix(place.field.into(), hash),
            ..item
        }));
    }

    pub(super) fn finish(self, route: &Route, body: &str) -> Option<PromptLayout> {
        let mut layout = self.layout;
        let model = self.model.or_else(|| route.model()).unwrap_or_default();
        layout.model = hash(0, model.as_bytes());
        layout.upstream = hash(
            hash(route.format() as u64, route.server().as_bytes()),
            route.scope.as_bytes(),
        );
        layout.options.sort_by_key(|item| item.place.field);
        layout.terms.find_markers(layout.api, &model, body);
        layout.history.shrink_to_fit();
        (layout.item_count() <= MOST_ITEMS).then_some(layout)
    }
}
