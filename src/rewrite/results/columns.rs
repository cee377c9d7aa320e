//! Finds the columns of like records, and whether a table of them pays.

use crate::base::hash::{HashSet, hash};
use crate::json::{Kind, Value};
use std::cmp::Reverse;

/// What the notation's own keys cost, in bytes, with a margin since they cost more tokens than most
/// bytes do.
const TABLE_COST: usize = 32;
const SHARED_COST: usize = 20;
/// Records of more fields are maps. A column takes far more memory than a cell.
const MAX_COLUMNS: usize = 1024;

/// Values of one tape, kept as their ids.
pub(super) struct Cells<'t, 'a> {
    any: Value<'t, 'a>,
    ids: Vec<u32>,
}

impl<'t, 'a> Cells<'t, 'a> {
    fn with_capacity(any: Value<'t, 'a>, count: usize) -> Self {
        Self {
            any,
            ids: Vec::with_capacity(count),
        }
    }

    fn push(&mut self, value: Value) {
        self.ids.push(value.id() as u32);
    }

    pub fn len(&self) -> usize {
        self.ids.len()
    }

    pub fn get(&self, row: usize) -> Value<'t, 'a> {
        self.any.with_id(self.ids[row] as usize)
    }

    pub fn first(&self) -> Value<'t, 'a> {
        self.get(0)
    }

    pub fn iter(&self) -> impl Iterator<Item = Value<'t, 'a>> {
        self.ids.iter().map(|&id| self.any.with_id(id as usize))
    }
}

fn keys<'a>(record: Value<'_, 'a>) -> impl Iterator<Item = &'a str> {
    record.members().map(|(key, _)| key.0)
}

pub(super) struct Column<'t, 'a> {
    pub key: &'a str,
    /// One for each record that is a row.
    pub cells: Cells<'t, 'a>,
    /// Not empty if all the cells are like records in their turn.
    pub inner: Vec<Column<'t, 'a>>,
    pub derivation: Option<Derivation<'a>>,
}

/// How a column's strings are made from a fixed text and other cells.
pub(super) struct Derivation<'a> {
    pub template: String,
    /// What stays of each cell. If nothing does, the column has none.
    pub rests: Vec<&'a str>,
}

impl<'t, 'a> Column<'t, 'a> {
    /// The columns of records that all have the same keys. None, if they are more than `room`.
    fn all(records: &Cells<'t, 'a>, room: &mut usize) -> Vec<Self> {
        let first = records.first();
        let Some(left) = room.checked_sub(keys(first).count()) else {
            return Vec::new();
        };
        *room = left;
        let empty = |key| Self {
            key,
            cells: Cells::with_capacity(first, records.len()),
            inner: Vec::new(),
            derivation: None,
        };
        let mut columns: Vec<_> = keys(first).map(empty).collect();
        for record in records.iter() {
            for (column, cell) in columns.iter_mut().zip(record.values()) {
                column.cells.push(cell);
            }
        }
        for column in &mut columns {
            let first = column.cells.first();
            if column
                .cells
                .iter()
                .all(|cell| cell.kind() == Kind::Object && keys(cell).eq(keys(first)))
            {
                column.inner = Self::all(&column.cells, room);
            }
        }
        columns
    }

    /// The bytes of keys that the rows no longer repeat.
    fn saving(&self) -> usize {
        let own = (self.cells.len() - 1) * (self.key.len() + r#""":"#.len());
        own + self.inner.iter().map(Self::saving).sum::<usize>()
    }

    /// Whether the rows have a cell for it.
    pub fn is_written(&self) -> bool {
        self.derivation
            .as_ref()
            .is_none_or(|derivation| !derivation.rests.is_empty())
    }

    pub fn has_derivation(&self) -> bool {
        self.derivation.is_some() || self.inner.iter().any(Self::has_derivation)
    }

    fn is_constant(&self) -> bool {
        let first = self.cells.first().raw();
        self.cells.iter().all(|cell| cell.raw() == first)
    }
}

/// Takes more out of a table's rows, and returns the bytes that it saves.
pub(super) type Refine = fn(&mut Table) -> usize;

pub(super) struct Table<'t, 'a> {
    /// The records that have the columns' keys, in order.
    pub rows: Cells<'t, 'a>,
    pub columns: Vec<Column<'t, 'a>>,
    pub shared: Vec<Column<'t, 'a>>,
    /// The column that repeats each record's own key.
    pub key: Option<&'a str>,
}

impl<'t, 'a> Table<'t, 'a> {
    /// The table for an array's or object's values, if one pays.
    pub fn plan(container: Value<'t, 'a>, refine: Refine) -> Option<Self> {
        let rows = commonest(container)?;
        let columns = Column::all(&rows, &mut { MAX_COLUMNS });
        let mut names = HashSet::default();
        // A repeated key would change its meaning when the fields are moved apart.
        if columns.is_empty()
            || !rows
                .first()
                .members()
                .all(|(key, _)| names.insert(key.decode_lossy()))
        {
            return None;
        }
        let mut saving = columns.iter().map(Column::saving).sum::<usize>();
        let mut table = Self {
            rows,
            columns,
            shared: Vec::new(),
            key: None,
        };
        let are_all_rows = table.rows.len() == container.values().count();
        if are_all_rows {
            if container.kind() == Kind::Object {
                table.key = table.key_column();
            }
            saving += table.share_constants();
            saving += refine(&mut table);
        }
        (saving > TABLE_COST).then_some(table)
    }

    fn key_column(&self) -> Option<&'a str> {
        let repeats_keys = |column: &&Column| {
            let mut pairs = column.cells.iter().zip(self.rows.iter());
            pairs.all(|(cell, row)| cell.literal() == Some(row.key()))
        };
        Some(self.columns.iter().find(repeats_keys)?.key)
    }

    /// Returns the bytes that it saves.
    fn share_constants(&mut self) -> usize {
        let stays = |column: &Column| Some(column.key) == self.key || !column.is_constant();
        let constants = self.columns.iter().filter(|column| !stays(column));
        let saving: usize = constants
            .map(|column| (self.rows.len() - 1) * (column.cells.first().raw().len() + 1))
            .sum();
        if saving <= SHARED_COST || !self.columns.iter().any(stays) {
            return 0;
        }
        (self.columns, self.shared) = std::mem::take(&mut self.columns)
            .into_iter()
            .partition(stays);
        saving - SHARED_COST
    }
}

/// If all of a container's values are records: the two or more with the commonest list of keys. Of
/// several such lists, the one that comes first counts.
fn commonest<'t, 'a>(container: Value<'t, 'a>) -> Option<Cells<'t, 'a>> {
    let records = container.values();
    records.clone().nth(1)?;
    if records.clone().any(|record| record.kind() != Kind::Object) {
        return None;
    }
    let mut model = records.clone().next()?;
    let mut count = records.clone().count();
    if !records.clone().all(|record| keys(record).eq(keys(model))) {
        let hash_keys = |record| keys(record).fold(0, |earlier, key| hash(earlier, key.as_bytes()));
        let mut lists = Vec::with_capacity(count);
        lists.extend(
            records
                .clone()
                .map(|record| (hash_keys(record), record.id())),
        );
        lists.sort_unstable();
        let groups = lists.chunk_by(|(one, _), (other, _)| one == other);
        let largest = groups.max_by_key(|group| (group.len(), Reverse(group[0].1)))?;
        model = model.with_id(largest[0].1);
        count = largest.len();
    }
    let mut rows = Cells::with_capacity(model, count);
    records
        .filter(|&record| keys(record).eq(keys(model)))
        .for_each(|record| rows.push(record));
    (rows.len() > 1).then_some(rows)
}
