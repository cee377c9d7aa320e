//! The cost by day, as SVG. It holds no text of the user's.

use super::chart::{BOTTOM, LEFT, TOP, WIDTH, frame};
use super::figures::Figures;
use crate::cli::prices::Charge;
use crate::cli::words::counted;
use jiff::civil::Date;
use std::collections::BTreeMap;

/// A longer period has several days in each bar.
const MAX_BARS: i64 = 366;
const WIDEST_BAR: f64 = 80.0;
/// The room that a date under the bars takes.
const LABEL_WIDTH: f64 = 80.0;

#[derive(Default)]
struct Bar {
    days: Option<(Date, Date)>,
    requests: u64,
    cost: Charge,
}

/// `None` if no request has a time.
pub fn svg(figures: &Figures) -> Option<String> {
    let Figures { bill, groups, .. } = figures;
    let (first, last) = groups.span()?;
    let index_of = |day: Date| day.duration_since(first).as_hours() / 24;
    let days_in_bar = index_of(last) / MAX_BARS + 1;
    let mut bars: BTreeMap<i64, Bar> = BTreeMap::new();
    for (day, sums) in groups
        .days
        .iter()
        .filter_map(|(day, sums)| Some(((*day)?, sums)))
    {
        let bar = bars.entry(index_of(day) / days_in_bar).or_default();
        bar.days = Some((bar.days.map_or(day, |(start, _)| start), day));
        bar.requests += sums.requests;
        bar.cost += sums.cost;
    }
    let costs = bars.values().map(|bar| bar.cost);
    let top = costs.max_by(|a, b| bill.share(*a).total_cmp(&bill.share(*b)))?;
    let y = |cost: Charge| {
        BOTTOM - (BOTTOM - TOP) * bill.share(cost) / bill.share(top).max(f64::MIN_POSITIVE)
    };
    let step = ((WIDTH - LEFT) / (index_of(last) / days_in_bar + 1) as f64).min(WIDEST_BAR);

    let ticks = [0.0, 0.5, 1.0].map(|part| (y(top * part), bill.amount(top * part)));
    let mut out = frame("Cost by day", &ticks);
    let mut next_label = 0.0;
    for (&index, bar) in &bars {
        let (start, end) = bar.days?;
        let x = LEFT + step * index as f64;
        let width = step * 0.8;
        let days = if start == end {
            start.to_string()
        } else {
            format!("{start} to {end}")
        };
        out += &format!(
            r#"<rect class="day" x="{x:.1}" y="{:.1}" width="{width:.1}" height="{:.1}"><title>{days}: {}, {}</title></rect>"#,
            y(bar.cost),
            BOTTOM - y(bar.cost),
            bill.amount(bar.cost),
            counted(bar.requests, "request"),
        );
        let middle = x + width / 2.0;
        if middle >= next_label && middle <= WIDTH - LABEL_WIDTH / 2.0 {
            out += &format!(
                r#"<text class="turn" x="{middle:.1}" y="{}">{start}</text>"#,
                BOTTOM + 16.0
            );
            next_label = middle + LABEL_WIDTH - 1.0;
        }
    }
    Some(out + "</svg>")
}
