//! One conversation's tokens by turn, as SVG. It holds no text of the user's.

use super::outcomes::ChartedTurn;
use crate::cli::words::number;
use crate::cut::Outcome;

pub const WIDTH: f64 = 760.0;
const HEIGHT: f64 = 190.0;
/// The plot's edges.
pub const LEFT: f64 = 84.0;
pub const TOP: f64 = 34.0;
pub const BOTTOM: f64 = 168.0;
const WIDEST_TURN: f64 = 40.0;
/// A longer conversation shows the most telling turn of each few.
const MAX_BARS: usize = 348;
/// A window of more than this many times the largest prompt would flatten the bars.
const MAX_WINDOW_TIMES: u64 = 4;

fn is_cut(turn: &ChartedTurn) -> bool {
    matches!(
        turn.outcome,
        Outcome::Cut(_) | Outcome::Suspected(_) | Outcome::Overflow
    )
}

/// The start of a chart, with a line and a label at each height.
pub fn frame(title: &str, ticks: &[(f64, String)]) -> String {
    let mut out =
        format!(r#"<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{title}">"#);
    for (y, label) in ticks {
        out += &format!(
            r#"<path class="grid" d="M{LEFT} {y:.1}H{WIDTH}"/><text class="tick" x="{}" y="{:.1}">{label}</text>"#,
            LEFT - 8.0,
            y + 4.0
        );
    }
    out
}

pub fn svg(turns: &[ChartedTurn]) -> String {
    let numbered: Vec<_> = (1..).zip(turns).collect();
    let groups = numbered.chunks(turns.len().div_ceil(MAX_BARS).max(1));
    let telling = groups.filter_map(|group| {
        group
            .iter()
            .max_by_key(|(_, turn)| (is_cut(turn), turn.miss.is_some()))
    });
    let bars: Vec<&(usize, &ChartedTurn)> = telling.collect();

    let largest = turns
        .iter()
        .map(|turn| turn.tokens)
        .max()
        .unwrap_or(0)
        .max(1);
    let shown_window = |turn: &ChartedTurn| {
        turn.window
            .filter(|&window| window / MAX_WINDOW_TIMES <= largest)
    };
    let top = turns
        .iter()
        .filter_map(shown_window)
        .fold(largest, u64::max);
    let y = |tokens: u64| BOTTOM - (BOTTOM - TOP) * tokens as f64 / top as f64;
    let step = ((WIDTH - LEFT) / bars.len() as f64).min(WIDEST_TURN);

    let ticks = [0, top / 2, top].map(|tokens| (y(tokens), number(tokens as i64)));
    let mut out = frame("Tokens by turn", &ticks);
    for (index, &&(count, turn)) in bars.iter().enumerate() {
        let x = LEFT + step * index as f64;
        let width = step * 0.8;
        let middle = x + width / 2.0;
        let bar = |class: &str, tokens: u64| {
            format!(
                r#"<rect class="{class}" x="{x:.1}" y="{:.1}" width="{width:.1}" height="{:.1}"/>"#,
                y(tokens),
                BOTTOM - y(tokens)
            )
        };
        out += &format!("<g><title>{}</title>", describe(count, turn));
        out += &bar(
            if turn.cached.is_some() || turn.miss.is_some() {
                "uncached"
            } else {
                "unstated"
            },
            turn.tokens,
        );
        out.extend(
            turn.cached
                .map(|cached| bar("cached", cached.min(turn.tokens))),
        );
        out.extend(shown_window(turn).map(|window| {
            format!(
                r#"<path class="window" d="M{x:.1} {:.1}h{step:.1}"/>"#,
                y(window)
            )
        }));
        let marks = [
            (turn.miss.is_some(), "miss", "▼"),
            (is_cut(turn), "cut", "✖"),
        ];
        for (row, (_, class, sign)) in (0..).zip(marks.iter().filter(|(applies, ..)| *applies)) {
            let above = y(turn.tokens) - 5.0 - 13.0 * f64::from(row);
            out += &format!(
                r#"<text class="mark {class}" x="{middle:.1}" y="{above:.1}">{sign}</text>"#
            );
        }
        out += "</g>";
        if index % (WIDEST_TURN / step).ceil() as usize == 0 {
            out += &format!(
                r#"<text class="turn" x="{middle:.1}" y="{}">{count}</text>"#,
                BOTTOM + 16.0
            );
        }
    }
    out + "</svg>"
}

fn describe(count: usize, turn: &ChartedTurn) -> String {
    let mut text = format!("Turn {count}: {} tokens", number(turn.tokens as i64));
    text.extend(
        turn.cached
            .map(|cached| format!(", {} cached", number(cached as i64))),
    );
    text.extend(turn.window.map(|window| format!(", window {window}")));
    text.extend(
        turn.miss
            .map(|(miss, lost)| format!(", {} lost ({miss})", number(lost as i64))),
    );
    if is_cut(turn) {
        text += &format!(", {}", turn.outcome.name());
        text.extend(turn.outcome.reason().map(|reason| format!(" ({reason})")));
    }
    text
}
