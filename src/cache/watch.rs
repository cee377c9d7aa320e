//! The cache's side of one exchange.

use super::change::PrefixChange;
use super::conversations::{Conversations, PastRequest, shared_start};
use super::counts::CacheCounts;
use super::gain::MarkerUse;
use super::layout::{LayoutReader, PromptLayout};
use super::marking::Marking;
use super::miss::{self, Answered, CacheServer};
use super::verdict::{CacheVerdict, Miss, PrefixState};
use crate::base::doubt::Doubt;
use crate::base::platform;
use crate::response::Ending;
use crate::wire::{Marker, Route};
use std::sync::Arc;
use std::time::SystemTime;

/// When an exchange began and ended, as far as the host has said.
#[derive(Clone, Copy, Default)]
pub(crate) struct Timing {
    pub began: Option<SystemTime>,
    pub ended: Option<SystemTime>,
}

/// What to do about cache markers in a request.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum MarkerPlan {
    Leave,
    Add,
    /// The server has refused this request with ours, so it goes without them.
    Refused,
}

pub(crate) struct CacheWatch {
    layout: Arc<PromptLayout>,
    /// It is looked up as the request leaves, since one that is still under way has left nothing to read.
    earlier: Option<Arc<PastRequest>>,
    marking: Marking,
    marked_at: Option<SystemTime>,
}

impl CacheWatch {
    /// Also gives the markers to add to `body`, which the reader has read.
    pub fn begin(
        conversations: &Conversations,
        reader: LayoutReader,
        route: &Route,
        body: &[u8],
        plan: MarkerPlan,
    ) -> Option<(Self, Vec<Marker>)> {
        let mut layout = reader.finish(route)?;
        let earlier = if layout.has_held_history {
            None
        } else {
            conversations.find(&layout)
        };
        let marked_at = (plan == MarkerPlan::Add).then(platform::now);
        let (mut marking, markers) = match marked_at {
            Some(now) => Marking::choose(conversations, &mut layout, earlier.as_deref(), body, now),
            None => Default::default(),
        };
        if plan == MarkerPlan::Refused {
            marking.follows_refusal = true;
            marking.marker_use = MarkerUse::Withheld;
        }
        let watch = Self {
            layout: Arc::new(layout),
            earlier,
            marking,
            marked_at,
        };
        Some((watch, markers))
    }

    /// When its markers were chosen, if they were.
    pub fn marked_at(&self) -> Option<SystemTime> {
        self.marked_at
    }

    pub fn marker_use(&self) -> MarkerUse {
        self.marking.marker_use
    }

    /// Compares the request with the one before it, and remembers it for the one after.
    pub fn finish(
        &self,
        conversations: &Conversations,
        ending: Ending,
        timing: Timing,
        marker_use: MarkerUse,
        is_local: bool,
    ) -> CacheVerdict {
        let Self {
            layout,
            earlier,
            marking,
            ..
        } = self;
        let mut counts = CacheCounts {
            began: timing.began,
            ended: timing.ended.or(timing.began),
            ..CacheCounts::default()
        };
        let mut cached_at_first = None;
        if let Ending::Usage(usage) = ending {
            // The sum of several passes says nothing of what one of them could have read.
            counts.processed =
                (!usage.is_sum || usage.cached_at_first.is_some()).then_some(usage.processed);
            cached_at_first = usage.cached_at_first;
            counts.cached = usage.cached;
            counts.written = usage.written;
        }
        let change = earlier
            .as_ref()
            .and_then(|earlier| PrefixChange::between(&earlier.layout, layout));
        let caches = conversations.caches(layout, counts.cached.max(counts.written) > Some(0));
        let miss = earlier.as_ref().and_then(|earlier| {
            let caches = caches || conversations.caches(&earlier.layout, false);
            let earlier = Answered {
                layout: &earlier.layout,
                counts: earlier.counts,
            };
            miss::explain(
                earlier,
                Answered {
                    layout,
                    counts: CacheCounts {
                        cached: cached_at_first.or(counts.cached),
                        ..counts
                    },
                },
                change.as_ref(),
                CacheServer { caches, is_local },
                marker_use,
            )
        });
        let lacks_markers = matches!(miss, Some((Miss::NoMarkers | Miss::MarkerBehind, _)));
        let verdict = CacheVerdict {
            prefix: match (earlier, &change) {
                (None, _) => PrefixState::New,
                (_, None) => PrefixState::Kept,
                (_, Some(_)) => PrefixState::Changed,
            },
            cached: counts.cached,
            written: counts.written,
            miss: miss.map(|(miss, _)| miss),
            lost: miss.map(|(_, lost)| lost),
            change,
            marker_use,
            marker_gain: marker_use.gain(counts),
            has_held_history: layout.has_held_history,
            is_repeat: lacks_markers
                && earlier
                    .as_ref()
                    .is_some_and(|earlier| earlier.counts.lacked_markers),
            conversation: earlier
                .as_ref()
                .map_or_else(|| conversations.begin_new(), |earlier| earlier.conversation),
        };
        counts.lacked_markers = lacks_markers && (verdict.is_repeat || verdict.is_costly());

        let was_refused = matches!(
            ending,
            Ending::Overflow { .. }
                | Ending::NoUserMessage
                | Ending::Rejected(_)
                | Ending::Unknown(Doubt::ServerError)
        );
        if was_refused {
            marking.forget(conversations, layout);
        } else {
            marking.learn(conversations, layout, counts, verdict.marker_gain);
        }
        if !was_refused && !layout.has_held_history {
            let known = earlier
                .as_ref()
                .map_or(0, |earlier| shared_start(&earlier.layout, layout));
            conversations.remember(
                PastRequest {
                    layout: Arc::clone(layout),
                    conversation: verdict.conversation,
                    counts,
                    marked: marking.request,
                },
                known,
            );
        }
        verdict
    }
}
