//! Terminal colours: reading past them, and telling whether they are the only mark of a fact.

use crate::simd::scan;

/// Words that say what a line's red or green says.
const STATUS_WORDS: [&str; 18] = [
    "error", "err", "fail", "fatal", "panic", "critical", "warn", "info", "debug", "pass", "ok",
    "success", "succeed", "done", "finish", "skip", "compil", "ready",
];
const COMPARISON_WORDS: [&str; 5] = ["diff", "expected", "snapshot", "mismatch", "assert"];

/// The colour code that a text starts with, as its parameters, and the rest.
pub(super) fn split_code(text: &str) -> Option<(&str, &str)> {
    let code = text.strip_prefix("\x1b[")?;
    let end = code
        .bytes()
        .position(|byte| !matches!(byte, b'0'..=b'9' | b';' | b':'))?;
    // GNU tools follow each colour with "erase to the end of the line".
    let rest = code[end..].strip_prefix('m')?;
    Some((&code[..end], rest.strip_prefix("\x1b[K").unwrap_or(rest)))
}

/// A line without the indentation and colours that it starts with.
pub(super) fn visible_start(mut line: &str) -> &str {
    loop {
        line = line.trim_start_matches([' ', '\t']);
        match split_code(line) {
            Some((_, rest)) => line = rest,
            None => return line,
        }
    }
}

/// The styles that diffs use.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Style {
    hue: Hue,
    has_background: bool,
    /// Reversed or struck through.
    is_highlighted: bool,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Hue {
    #[default]
    Other,
    Red,
    Green,
}

impl Style {
    fn apply(&mut self, parameters: &str) {
        let mut numbers = parameters
            .split([';', ':'])
            .filter(|number| !number.is_empty())
            .map(|number| number.parse().unwrap_or(u8::MAX));
        if parameters.is_empty() {
            *self = Self::default();
        }
        while let Some(number) = numbers.next() {
            match number {
                0 => *self = Self::default(),
                7 | 9 => self.is_highlighted = true,
                27 | 29 => self.is_highlighted = false,
                31 | 91 => self.hue = Hue::Red,
                32 | 92 => self.hue = Hue::Green,
                38 => self.hue = extended_hue(&mut numbers),
                30..=39 | 90..=97 => self.hue = Hue::Other,
                48 => self.has_background = extended_hue(&mut numbers) != Hue::Other,
                41 | 42 | 101 | 102 => self.has_background = true,
                40..=49 | 100..=107 => self.has_background = false,
                _ => {}
            }
        }
    }
}

/// A colour from the table of 256, or as red, green and blue.
fn extended_hue(numbers: &mut impl Iterator<Item = u8>) -> Hue {
    const FROM_TABLE: u8 = 5;
    const CUBE_START: u8 = 16;
    const CUBE_SIDE: u8 = 6;
    let mut next = || numbers.next().unwrap_or(0);
    let [red, green, blue] = if next() != FROM_TABLE {
        [next(), next(), next()]
    } else {
        match next() {
            1 | 9 => return Hue::Red,
            2 | 10 => return Hue::Green,
            entry @ CUBE_START..232 => [CUBE_SIDE * CUBE_SIDE, CUBE_SIDE, 1]
                .map(|step| (entry - CUBE_START) / step % CUBE_SIDE),
            _ => return Hue::Other,
        }
    };
    if red > green.max(blue) {
        Hue::Red
    } else if green > red.max(blue) {
        Hue::Green
    } else {
        Hue::Other
    }
}

/// What the colours of some lines may mean.
#[derive(Default)]
struct Marks {
    red: bool,
    green: bool,
    highlight: bool,
    /// A red or green that starts or ends within a word, as in a diff of characters.
    splits_word: bool,
    /// A red word and a green one with at most blanks between them, as in a diff of words.
    sides_touch: bool,
}

/// Whether a reader could not tell without the colours what went and what came.
pub(super) fn marks_a_change(text: &str) -> bool {
    let mut style = Style::default();
    let mut unexplained = Marks::default();
    let mut compares = false;
    let mut plain = String::new();
    for line in scan::lines(text) {
        let marks = read_line(line, &mut style, &mut plain);
        plain.make_ascii_lowercase();
        compares |= COMPARISON_WORDS.iter().any(|word| plain.contains(word));
        let has_sign = plain.trim_start().starts_with(['+', '-', '<', '>']) && !marks.sides_touch;
        let is_inline_diff = marks.splits_word || marks.sides_touch;
        if has_sign || (!is_inline_diff && states_status(&plain)) {
            continue;
        }
        if is_inline_diff || marks.highlight {
            return true;
        }
        unexplained.red |= marks.red;
        unexplained.green |= marks.green;
    }
    let Marks { red, green, .. } = unexplained;
    (red && green) || (compares && (red || green))
}

/// Whether a line's own words say how things went.
fn states_status(line: &str) -> bool {
    let is_status = |word: &str| {
        STATUS_WORDS.iter().any(|status| {
            word.strip_prefix(status).is_some_and(|ending| {
                matches!(
                    ending,
                    "" | "s" | "ed" | "ing" | "ure" | "ures" | "ful" | "ped"
                )
            })
        })
    };
    line.split(|c: char| !c.is_ascii_alphabetic())
        .any(is_status)
        || line.contains(['✓', '✔', '✗', '✘', '✕', '×'])
}

/// Writes the line without its colours to `plain`.
fn read_line(mut rest: &str, style: &mut Style, plain: &mut String) -> Marks {
    let mut marks = Marks::default();
    let mut previous = *style;
    let mut last_hue = Hue::Other;
    plain.clear();
    while !rest.is_empty() {
        if let Some((parameters, after)) = split_code(rest) {
            style.apply(parameters);
            rest = after;
            continue;
        }
        let next_code = memchr::memchr(0x1b, &rest.as_bytes()[1..]).map_or(rest.len(), |at| at + 1);
        let piece;
        (piece, rest) = rest.split_at(next_code);
        let has_words = piece.contains(is_in_word);
        marks.red |= has_words && style.hue == Hue::Red;
        marks.green |= has_words && style.hue == Hue::Green;
        marks.highlight |= style.has_background || style.is_highlighted;
        marks.splits_word |=
            *style != previous && plain.ends_with(is_in_word) && piece.starts_with(is_in_word);
        if !piece.trim_ascii().is_empty() {
            let hue = if has_words { style.hue } else { Hue::Other };
            marks.sides_touch |= matches!(
                (last_hue, hue),
                (Hue::Red, Hue::Green) | (Hue::Green, Hue::Red)
            );
            last_hue = hue;
        }
        previous = *style;
        plain.push_str(piece);
    }
    marks
}

fn is_in_word(character: char) -> bool {
    !crate::base::chars::is_separator(character)
}
