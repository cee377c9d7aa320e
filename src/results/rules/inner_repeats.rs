//! Writes a reference in place of lines that stand earlier in the same result.

use crate::base::chars;
use crate::results::earlier::{LEAST_BYTES, LEAST_LINES};
use crate::results::guard::Stretches;
use crate::results::notes::{self, GAIN, Taken};
use crate::results::pieces::TextPieces;
use crate::simd::scan;
use rapidhash::fast::RandomState;
use rapidhash::v3::rapidhash_v3;
use std::collections::HashMap;

/// Each quote is checked against all the text above it. So only this many are, for linear time.
const MOST_SEARCHES: usize = 128;
const MOST_QUOTED_BYTES: [usize; 3] = [24, 48, 120];
const LEAST_QUOTED_BYTES: usize = 8;
/// One passage is remembered for this many bytes, which bounds the memory where lines are short.
const BYTES_PER_PASSAGE: usize = 32;

pub(crate) fn refer(stretches: &Stretches) -> Option<String> {
    let text = stretches.text();
    if text.len() < 2 * LEAST_BYTES {
        return None;
    }
    let mut repeats = Repeats {
        pieces: TextPieces { stretches },
        places: HashMap::default(),
        kept: vec![(0, 0)],
        searches: 0,
    };
    notes::rewrite(text, |rest| {
        let start = text.len() - rest.len();
        repeats.reference(start).unwrap_or_else(|| {
            let bytes = repeats.pieces.at(start).len();
            repeats.keep(start, bytes);
            Taken::unchanged(bytes)
        })
    })
}

struct Repeats<'r> {
    pieces: TextPieces<'r, 'r>,
    /// The first place of each few lines, by a hash that is fixed since it decides output bytes.
    places: HashMap<u32, u32, RandomState>,
    /// The runs of lines so far that are there in full, each as its start and end.
    kept: Vec<(usize, usize)>,
    searches: usize,
}

impl<'r> Repeats<'r> {
    fn keep(&mut self, start: usize, bytes: usize) {
        let rest = &self.pieces.stretches.text()[start..];
        let is_reference = rest
            .strip_prefix('[')
            .is_some_and(|note| notes::is_reference(note) || notes::is_short_reference(note));
        match self.kept.last_mut() {
            _ if is_reference => {}
            Some((_, end)) if start <= *end + 1 => *end = start + bytes,
            _ => self.kept.push((start, start + bytes)),
        }
    }

    fn reference(&mut self, start: usize) -> Option<Taken> {
        let text = self.pieces.stretches.text();
        let window = notes::first_lines(&text[start..], LEAST_LINES)?;
        let hash = rapidhash_v3(window.as_bytes()) as u32;
        let Some(&place) = self.places.get(&hash) else {
            if self.places.len() <= LEAST_BYTES + start / BYTES_PER_PASSAGE {
                self.places.insert(hash, start as u32);
            }
            return None;
        };
        let place = place as usize;
        let &(_, end) =
            self.kept[..self.kept.partition_point(|&(start, _)| start <= place)].last()?;
        if self.searches == MOST_SEARCHES {
            return None;
        }
        let shared = self.pieces.shared(start, text.get(place..end)?);
        let count = notes::count_breaks(shared) + 1;
        if count < LEAST_LINES || shared.len() < LEAST_BYTES {
            return None;
        }
        self.searches += 1;
        let note = format!(
            "[{count} lines as above, from: {}…]",
            self.quote(scan::first_line(shared).trim_ascii_start())?
        );
        (shared.len() > GAIN * note.len()).then(|| Taken::written(shared.len(), note))
    }

    /// The start of a line, if it fits one place in the lines that are there.
    fn quote(&self, line: &'r str) -> Option<&'r str> {
        let text = self.pieces.stretches.text().as_bytes();
        let line = &line[..line.find(|c| c < ' ' && c != '\t').unwrap_or(line.len())];
        let fits_once = |quote: &&str| {
            let finder = memchr::memmem::Finder::new(quote);
            let mut places = self
                .kept
                .iter()
                .flat_map(|&(start, end)| finder.find_iter(&text[start..end]));
            quote.len() >= LEAST_QUOTED_BYTES && places.nth(1).is_none()
        };
        MOST_QUOTED_BYTES
            .iter()
            .map(|&most| &line[..chars::boundary_before(line, most)])
            .find(fits_once)
    }
}
