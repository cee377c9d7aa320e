//! Writes tables, and in them states once a field that is a fixed text around another field:
//! `"$derived":{"url":"https://example.test/items/<id>"}`.
//!
//! A name in angle brackets stands for that field of the same record. The field's own name stands
//! for what is left of it in its column.

use super::tables;
use crate::base::chars::is_separator;
use crate::json::{Kind, Value};
use crate::rewrite::results::columns::{Column, Derivation, Table};

/// What a template's key and brackets cost, in bytes, with a margin.
const DERIVED_COST: usize = 32;
/// A shorter fixed text is not worth cutting a value in two.
const MIN_FIXED_BYTES: usize = 16;
/// Each column is tried against this many others, which keeps the time linear.
const MAX_BASES: usize = 32;
const MAX_CELL_BYTES: usize = 1024;

pub(crate) fn tabulate(value: Value) -> Option<String> {
    let writer = tables::write(value, |table: &mut Table| {
        derive_all(&mut table.columns, table.key)
    })?;
    (writer.made_derived && !value.has_key_within("$derived")).then_some(writer.out)
}

/// A column is made only from those that are not derived yet, so there is no cycle.
fn derive_all(columns: &mut [Column], key_column: Option<&str>) -> usize {
    let mut saving = 0;
    for index in (0..columns.len()).rev() {
        saving += derive_all(&mut columns[index].inner, None);
        let column = &columns[index];
        let is_plain = |cell: Value| cell.kind() == Kind::String && plain_text(cell).is_some();
        if Some(column.key) == key_column
            || !is_plain_key(column.key)
            || !column.cells.iter().all(is_plain)
        {
            continue;
        }
        let bases = columns.iter().filter(|base| {
            base.key != column.key && base.derivation.is_none() && is_plain_key(base.key)
        });
        let bases = bases.take(MAX_BASES).map(Some).chain([None]);
        let cost = |derivation: &Derivation| {
            derivation.template.len()
                + derivation
                    .rests
                    .iter()
                    .map(|rest| rest.len() + r#""","#.len())
                    .sum::<usize>()
        };
        let best = bases
            .filter_map(|base| derive(column, base))
            .min_by_key(cost);
        let bytes: usize = column.cells.iter().map(|cell| cell.raw().len() + 1).sum();
        if let Some(best) = best
            && let Some(saved) = bytes.checked_sub(cost(&best) + DERIVED_COST)
        {
            saving += saved;
            columns[index].derivation = Some(best);
        }
    }
    saving
}

fn is_plain_key(key: &str) -> bool {
    !key.contains(['<', '>', '\\'])
}

/// A cell as it would stand within a string: one word, or a whole number.
fn plain_text<'a>(cell: Value<'_, 'a>) -> Option<&'a str> {
    let (text, is_plain) = match cell.literal() {
        Some(text) => (
            text.0,
            text.0.len() <= MAX_CELL_BYTES
                && !text.0.contains(' ')
                && memchr::memchr3(b'\\', b'<', b'>', text.0.as_bytes()).is_none(),
        ),
        None => (
            cell.raw(),
            cell.raw().bytes().all(|byte| byte.is_ascii_digit()),
        ),
    };
    (is_plain && !text.is_empty()).then_some(text)
}

/// The column as a fixed start, what is left of it, a fixed middle, `base`, and a fixed end.
fn derive<'a>(column: &Column<'_, 'a>, base: Option<&Column<'_, 'a>>) -> Option<Derivation<'a>> {
    let cells = || column.cells.iter().filter_map(plain_text);
    let Some(base) = base else {
        return template(column.key, cells, "");
    };
    let whole = plain_text(column.cells.first())?;
    let part = plain_text(base.cells.first())?;
    let end = &whole[whole.rfind(part)? + part.len()..];
    let head = |(whole, part): (&'a str, Value<'_, 'a>)| {
        let head = whole.strip_suffix(end)?.strip_suffix(plain_text(part)?)?;
        // The field must be a word of its own, or a word of the whole would be lost.
        let is_word = head.chars().next_back().is_none_or(is_separator)
            && end.chars().next().is_none_or(is_separator);
        is_word.then_some(head)
    };
    let heads = || cells().zip(base.cells.iter()).map(head);
    if heads().any(|head| head.is_none()) {
        return None;
    }
    let tail = format!("<{}>{end}", base.key);
    template(column.key, || heads().flatten(), &tail)
}

/// `heads` gives what stands before `tail` in each cell. They are not collected, to save memory.
fn template<'a, Heads: Iterator<Item = &'a str>>(
    key: &str,
    heads: impl Fn() -> Heads,
    tail: &str,
) -> Option<Derivation<'a>> {
    let first = heads().next()?;
    if heads().all(|head| head == first) {
        return Some(Derivation {
            template: format!("{first}{tail}"),
            rests: Vec::new(),
        });
    }
    let is_same = |(ours, theirs): &(u8, u8)| ours == theirs;
    let shared_start =
        heads().map(|head| first.bytes().zip(head.bytes()).take_while(is_same).count());
    let last_slash = first.as_bytes()[..shared_start.min()?]
        .iter()
        .rposition(|&byte| byte == b'/');
    let start = last_slash.map_or(0, |at| at + 1);

    let backwards = |head: &'a str| head[start..].bytes().rev();
    let shared_end = heads().map(|head| {
        backwards(first)
            .zip(backwards(head))
            .take_while(is_same)
            .count()
    });
    let end = &first.as_bytes()[first.len() - shared_end.min()?..];
    let middle = end.iter().skip_while(|&&byte| byte != b'/').count();
    if start + middle < MIN_FIXED_BYTES {
        return None;
    }
    Some(Derivation {
        template: format!(
            "{}<{key}>{}{tail}",
            &first[..start],
            &first[first.len() - middle..]
        ),
        rests: heads()
            .map(|head| &head[start..head.len() - middle])
            .collect(),
    })
}
