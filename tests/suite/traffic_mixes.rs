//! What `mark_cache` does to the bill, for many mixes of long and short conversations.

use crate::claudes_cache::{ClaudesCache, chat};
use crate::generate::pick;
use fastrand::Rng;
use promptpress::Settings;
use promptpress::cut::Detector;
use serde_json::{Value, json};

const DOCUMENT_BYTES: usize = 4400;
const REQUESTS: usize = 240;

/// The same requests' bills, with markers and without.
struct Bills {
    detector: Detector,
    plain: ClaudesCache,
    marked: ClaudesCache,
}

impl Bills {
    fn new() -> Self {
        Self {
            detector: Detector::new(Settings::new().mark_cache(true)),
            plain: ClaudesCache::default(),
            marked: ClaudesCache::default(),
        }
    }

    /// These are under way at once. Returns how many tokens they have written.
    fn send(&mut self, requests: &[Value]) -> u64 {
        let route = self
            .detector
            .settings()
            .admit("POST", "/v1/messages", [])
            .unwrap();
        let begin = |request: &Value| self.detector.begin(&route, request.to_string().as_bytes());
        let watches: Vec<_> = requests.iter().map(begin).collect();
        let mut written = 0;
        for (request, mut watch) in requests.iter().zip(watches) {
            self.plain.answer(request);
            let sent = watch
                .take_body()
                .map(|sent| serde_json::from_slice(&sent).unwrap());
            let answer = self.marked.answer(sent.as_ref().unwrap_or(request));
            watch.feed(answer.to_string().as_bytes());
            let cache = watch.finish().cache.as_ref().unwrap();
            assert_eq!(cache.miss, None, "what we leave unmarked is no miss");
            written += cache.written.unwrap();
        }
        written
    }

    fn percent(&self) -> f64 {
        100.0 * self.marked.bill / self.plain.bill
    }
}

/// The input bill with markers, as a percentage of that without.
fn percent_with(requests: &[Value], at_once: usize) -> f64 {
    let mut bills = Bills::new();
    requests
        .chunks(at_once)
        .for_each(|requests| _ = bills.send(requests));
    bills.percent()
}

fn percent(requests: &[Value]) -> f64 {
    percent_with(requests, 1)
}

fn chats(lengths: impl IntoIterator<Item = usize>) -> Vec<Vec<Value>> {
    let chat = |(name, turns)| chat(name, turns, DOCUMENT_BYTES, 20);
    lengths.into_iter().enumerate().map(chat).collect()
}

/// So many chats take turns, and the next one begins when one has ended.
fn interleaved(chats: Vec<Vec<Value>>, width: usize) -> Vec<Value> {
    let mut waiting = chats.into_iter().map(Vec::into_iter);
    let mut open: Vec<_> = waiting.by_ref().take(width).collect();
    let mut requests = Vec::new();
    while !open.is_empty() {
        requests.extend(open.iter_mut().filter_map(Iterator::next));
        open.retain(|chat| chat.len() > 0);
        open.extend(waiting.by_ref().take(width - open.len()));
    }
    requests
}

fn with_system(mut requests: Vec<Value>, bytes: usize) -> Vec<Value> {
    for request in requests.iter_mut().filter(|_| bytes > 0) {
        request["system"] = "x".repeat(bytes).into();
    }
    requests
}

/// A pattern of chats that comes again and again.
#[derive(Clone, Debug)]
struct Mix {
    /// For each chat its turns, and the sizes of its document and of its later turns.
    pattern: Vec<[usize; 3]>,
    width: usize,
    /// Of the system text that all chats share.
    system_bytes: usize,
}

impl Mix {
    fn any_chat(rng: &mut Rng) -> [usize; 3] {
        [
            pick(rng, &[1, 1, 1, 1, 2, 2, 2, 3, 4, 5, 12]),
            pick(rng, &[1, 1, 1, 1, 3]) * DOCUMENT_BYTES,
            pick(rng, &[20, 20, 20, DOCUMENT_BYTES]),
        ]
    }

    fn any(rng: &mut Rng) -> Self {
        let run = |rng: &mut Rng| vec![Self::any_chat(rng); pick(rng, &[1, 1, 2, 3, 7, 20])];
        Self {
            pattern: (0..rng.usize(1..5)).flat_map(|_| run(rng)).collect(),
            width: pick(rng, &[1, 1, 1, 4, 40]),
            system_bytes: pick(rng, &[0, 0, 40, DOCUMENT_BYTES]),
        }
    }

    fn changed(&self, rng: &mut Rng) -> Self {
        let mut mix = self.clone();
        let at = rng.usize(..mix.pattern.len());
        match rng.u8(..4) {
            0 if mix.pattern.len() > 1 => _ = mix.pattern.remove(at),
            1 => mix.pattern[at] = Self::any_chat(rng),
            2 => mix.pattern.insert(at, Self::any_chat(rng)),
            _ => mix.pattern.insert(at, mix.pattern[at]),
        }
        mix
    }

    fn percent(&self) -> f64 {
        let mut count = 0;
        let all = self.pattern.iter().cycle().take_while(|[turns, ..]| {
            count += turns;
            count <= REQUESTS
        });
        let chat = |(name, &[turns, document, turn]): (usize, &[usize; 3])| {
            chat(name, turns, document, turn)
        };
        let requests = interleaved(all.enumerate().map(chat).collect(), self.width);
        percent(&with_system(requests, self.system_bytes))
    }
}

fn seeds() -> u64 {
    std::env::var("PROMPTPRESS_MIXES").map_or(2, |seeds| seeds.parse().unwrap())
}

/// It starts from random mixes, and keeps each change that makes the dearest dearer.
#[test]
fn a_search_finds_no_mix_that_costs_over_105_percent() {
    for seed in 0..seeds() {
        let rng = &mut Rng::with_seed(seed);
        let (mut dearest, mut most) = (Mix::any(rng), 0.0);
        for step in 0..60 {
            let mix = if step < 25 {
                Mix::any(rng)
            } else {
                dearest.changed(rng)
            };
            let percent = mix.percent();
            if percent >= most {
                (dearest, most) = (mix, percent);
            }
        }
        println!("seed {seed}: {most:.1}%");
        assert!(most <= 105.0, "{most}% for {dearest:?}");
    }
}

/// The worst mix is one in which each chat goes on only until something of it has been written.
#[test]
fn chats_that_end_at_their_first_write_cost_under_105_percent() {
    for seed in 0..12 * seeds() {
        let rng = &mut Rng::with_seed(seed);
        let most_turns = pick(rng, &[2, 2, 3, 4, 6, 12]);
        let sizes = pick(
            rng,
            &[&[1][..], &[1, 2], &[1, 1, 1, 4], &[1, 1, 1, 1, 1, 1, 1, 10]],
        );
        let turn_bytes = pick(rng, &[20, DOCUMENT_BYTES]);
        let (mut bills, mut requests) = (Bills::new(), 0);
        while requests < REQUESTS {
            for request in chat(
                requests,
                most_turns,
                pick(rng, sizes) * DOCUMENT_BYTES,
                turn_bytes,
            ) {
                requests += 1;
                if bills.send(&[request]) > 0 {
                    break;
                }
            }
        }
        let percent = bills.percent();
        println!("seed {seed}: {percent:.1}%");
        assert!(percent <= 105.0, "{percent}% for the seed {seed}");
    }
}

/// Each pattern keeps the share that goes on near three in ten, and turns just as the markers follow.
#[test]
fn traffic_that_stays_at_the_threshold_costs_under_105_percent() {
    for (long, short) in [(1, 2), (1, 3), (2, 5), (3, 7), (4, 12)] {
        for turns in [1, 2] {
            let pattern = [vec![turns + 1; long], vec![turns; short]].concat();
            let lengths = pattern.into_iter().cycle().take(REQUESTS / turns);
            let percent = percent(&chats(lengths).concat());
            assert!(percent <= 105.0, "{percent}% for {long}, {short}, {turns}");
        }
    }
}

#[test]
fn the_markers_follow_how_often_chats_go_on() {
    for (lengths, width, most) in [
        (vec![1; 100], 1, 100.0),
        (vec![2; 100], 1, 70.0),
        (vec![10; 10], 1, 24.0),
        (vec![10; 40], 40, 39.0),
        (vec![10; 200], 40, 27.0),
        ([vec![1; 100], vec![3; 100]].concat(), 1, 66.0),
    ] {
        let percent = percent(&interleaved(chats(lengths), width));
        assert!(percent <= most, "{percent}% where {most}% is allowed");
    }
}

#[test]
fn a_system_text_that_is_too_short_to_be_cached_does_not_stop_the_markers() {
    let percent = percent(&with_system(interleaved(chats([2; 100]), 4), 40));
    assert!(percent <= 73.0, "{percent}");
}

#[test]
fn small_chats_that_go_on_do_not_vouch_for_large_single_questions() {
    let one = |name| match name % 2 {
        0 => chat(name, 2, DOCUMENT_BYTES, 20),
        _ => chat(name, 1, 20 * DOCUMENT_BYTES, 20),
    };
    let percent = percent(&(0..100).flat_map(one).collect::<Vec<_>>());
    assert!(percent <= 101.0, "{percent}");
}

#[test]
fn requests_that_leave_together_share_one_budget() {
    let percent = percent_with(&interleaved(chats([2; 100]), 100), 100);
    assert!(percent <= 102.0, "{percent}");
}

#[test]
fn a_start_that_only_two_requests_share_is_soon_not_written() {
    let ask = |number: usize| {
        let mut request = chat(number, 1, 20, 0).remove(0);
        request["system"] = json!(format!("{} {}", number / 2, "tide".repeat(1100)));
        request
    };
    let percent = percent(&(0..REQUESTS).map(ask).collect::<Vec<_>>());
    assert!(percent <= 104.0, "{percent}");
}

#[test]
fn a_long_conversation_is_marked_after_large_losses_too() {
    let losses = (0..8).map(|name| chat(name, 2, 10 * DOCUMENT_BYTES, 20));
    let losses = interleaved(losses.collect(), 8);
    let percent = percent(&[losses, chat(8, 150, DOCUMENT_BYTES, 20)].concat());
    assert!(percent <= 50.0, "{percent}");
}
