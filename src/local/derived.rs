//! Derived models. Under `/v1` only a model can set the window, so a model gets a second name that has one built in.

use super::io::SideCalls;
use super::ollama::{Model, Ollama};
use crate::wire::{DerivedName, ModelList, ModelQuery};

/// The derived models of one base.
pub(super) struct DerivedModels<'a, 'io, Io> {
    pub ollama: &'a Ollama<'io, Io>,
    pub base: &'a Model,
}

impl<Io: SideCalls> DerivedModels<'_, '_, Io> {
    fn own<'l>(&self, list: &'l ModelList) -> impl Iterator<Item = (&'l str, u64)> {
        let base = self.base.listed.short_digest();
        let own = list.derived().filter(move |(_, of)| of.base == base);
        own.map(|(name, derived)| (name, derived.window))
    }

    pub fn largest_window(&self) -> Option<u64> {
        let list = self.ollama.latest_list();
        self.own(&list).map(|(_, window)| window).max()
    }

    /// Whether a derived model of the same weights has this window, whatever its base.
    pub async fn any_has(&self, window: u64) -> bool {
        let list = self.ollama.latest_list();
        for (_, derived) in list.derived() {
            if derived.window == window
                && self.ollama.shares_weights(derived.base, self.base).await == Some(true)
            {
                return true;
            }
        }
        false
    }

    /// The name of the one with this window. Fails with the server's status if it can't be made.
    pub async fn name_for(&self, window: u64) -> Result<String, u16> {
        let Model { listed, info } = self.base;
        let derived = DerivedName {
            window,
            base: listed.short_digest(),
        };
        let name = derived.write(&listed.name);
        let exists = || !self.ollama.latest_list().named(&name).is_empty();
        // Another request's list may have come late, and replaced a newer one.
        if !exists() {
            self.ollama.list_again().await;
        }
        if !exists() {
            let create = derived.create(&listed.name, &info.stop);
            let answer = self.ollama.io.ask(create).await;
            answer.ok().ok_or(answer.status)?;
            self.ollama.list_again().await;
        }
        Ok(name)
    }

    pub async fn remove_where(&self, is_unwanted: impl Fn(u64) -> bool) {
        let list = self.ollama.latest_list();
        let unwanted = self.own(&list).filter(|&(_, window)| is_unwanted(window));
        let names: Vec<&str> = unwanted.map(|(name, _)| name).collect();
        for name in &names {
            self.ollama.io.ask(ModelQuery::remove(name)).await;
        }
        if !names.is_empty() {
            self.ollama.list_again().await;
        }
    }
}

/// Removes the derived models that no request will use. They would keep their base's weights on the disk.
pub(super) async fn remove_unused(
    io: &impl SideCalls,
    list: &ModelList,
    may_remove: impl Fn(&str) -> bool,
) {
    for name in list.unused_derived() {
        if may_remove(name) {
            io.ask(ModelQuery::remove(name)).await;
        }
    }
}

/// For a host that has seen a model being removed.
#[cfg(feature = "cli")]
pub(crate) async fn remove_unused_derived(io: &impl SideCalls) {
    let answer = io.ask(ModelQuery::LIST).await;
    if let Some(list) = answer.ok().and_then(ModelList::read) {
        remove_unused(io, &list, |_| true).await;
    }
}
