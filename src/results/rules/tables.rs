//! Writes like records as columns and rows.
//!
//! ```text
//! {"$key":"id","$shared":{"state":"open"},"$columns":["id",{"size":["w","h"]}],"$rows":[["a",[1,2]],["b",[3,4]]]}
//! ```
//!
//! - `$rows` is a list for a list of records, and an object for records keyed by id. If each key repeats a
//!   field, `$key` names that field and `$rows` is a list.
//! - `$shared` holds the fields that are the same in all records.
//! - A record with other fields than the columns stays an object, so a missing field never turns into null.

use crate::json::{Kind, Value};
use std::collections::{HashMap, HashSet};

/// What the notation's own keys cost, in bytes, with a margin since they cost more tokens than most bytes do.
const TABLE_COST: usize = 32;
const SHARED_COST: usize = 20;

pub(crate) fn tabulate(value: Value) -> Option<String> {
    let mut writer = TableWriter {
        out: String::with_capacity(value.raw().len()),
        made_table: false,
    };
    writer.value(value);
    (writer.made_table && !value.has_key_within("$columns")).then_some(writer.out)
}

fn keys<'a>(record: Value<'_, 'a>) -> impl Iterator<Item = &'a str> {
    record.members().map(|(key, _)| key.0)
}

struct Column<'t, 'a> {
    key: &'a str,
    /// One for each record that is a row.
    cells: Vec<Value<'t, 'a>>,
    /// Not empty if all the cells are like records in their turn.
    inner: Vec<Column<'t, 'a>>,
}

impl<'t, 'a> Column<'t, 'a> {
    /// The columns of records that all have the same keys.
    fn all(records: &[Value<'t, 'a>]) -> Vec<Self> {
        let empty = |key| Self {
            key,
            cells: Vec::with_capacity(records.len()),
            inner: Vec::new(),
        };
        let mut columns: Vec<_> = records
            .iter()
            .take(1)
            .flat_map(|first| keys(*first))
            .map(empty)
            .collect();
        for record in records {
            columns
                .iter_mut()
                .zip(record.values())
                .for_each(|(column, cell)| column.cells.push(cell));
        }
        for column in &mut columns {
            let first = column.cells[0];
            if column
                .cells
                .iter()
                .all(|&cell| cell.kind() == Kind::Object && keys(cell).eq(keys(first)))
            {
                column.inner = Self::all(&column.cells);
            }
        }
        columns
    }

    /// The bytes of keys that the rows no longer repeat.
    fn saving(&self) -> usize {
        (self.cells.len() - 1) * (self.key.len() + r#""":"#.len())
            + self.inner.iter().map(Self::saving).sum::<usize>()
    }

    fn is_constant(&self) -> bool {
        self.cells
            .iter()
            .all(|cell| cell.raw() == self.cells[0].raw())
    }
}

struct Table<'t, 'a> {
    /// The records that have the columns' keys, in order.
    rows: Vec<Value<'t, 'a>>,
    columns: Vec<Column<'t, 'a>>,
    shared: Vec<Column<'t, 'a>>,
    key: Option<&'a str>,
}

impl<'t, 'a> Table<'t, 'a> {
    /// The table for an array's or object's values, if one pays.
    fn plan(container: Value<'t, 'a>) -> Option<Self> {
        let records = container.values();
        if records.clone().nth(1).is_none()
            || records.clone().any(|record| record.kind() != Kind::Object)
        {
            return None;
        }
        let rows = commonest(records.clone())?;
        let mut names = HashSet::new();
        // A repeated key would change its meaning when the fields are moved apart.
        if !rows[0]
            .members()
            .all(|(key, _)| names.insert(key.decode_lossy()))
        {
            return None;
        }
        let mut table = Self {
            columns: Column::all(&rows),
            rows,
            shared: Vec::new(),
            key: None,
        };
        let mut saving = table.columns.iter().map(Column::saving).sum::<usize>();
        if table.rows.len() == records.count() {
            let repeats_keys = |column: &&Column| {
                column
                    .cells
                    .iter()
                    .zip(&table.rows)
                    .all(|(cell, row)| cell.literal() == Some(row.key()))
            };
            if container.kind() == Kind::Object {
                table.key = table
                    .columns
                    .iter()
                    .find(repeats_keys)
                    .map(|column| column.key);
            }

            let stays = |column: &Column| Some(column.key) == table.key || !column.is_constant();
            let constants = table.columns.iter().filter(|column| !stays(column));
            let by_sharing: usize = constants
                .map(|column| (table.rows.len() - 1) * (column.cells[0].raw().len() + 1))
                .sum();
            if by_sharing > SHARED_COST && table.columns.iter().any(stays) {
                (table.columns, table.shared) = std::mem::take(&mut table.columns)
                    .into_iter()
                    .partition(stays);
                saving += by_sharing - SHARED_COST;
            }
        }
        (saving > TABLE_COST).then_some(table)
    }
}

/// The records with the commonest list of keys; of several such lists, the one that comes first.
fn commonest<'t, 'a>(
    records: impl Iterator<Item = Value<'t, 'a>> + Clone,
) -> Option<Vec<Value<'t, 'a>>> {
    let first = records.clone().next()?;
    if records.clone().all(|record| keys(record).eq(keys(first))) {
        return Some(records.collect());
    }
    let mut groups: HashMap<Vec<&str>, Vec<Value>> = HashMap::new();
    records.for_each(|record| {
        groups
            .entry(keys(record).collect())
            .or_default()
            .push(record)
    });
    groups
        .into_values()
        .max_by_key(|group| (group.len(), std::cmp::Reverse(group[0].id())))
        .filter(|group| group.len() > 1)
}

struct TableWriter {
    out: String,
    made_table: bool,
}

impl TableWriter {
    fn list<T>(
        &mut self,
        [open, close]: [char; 2],
        items: impl IntoIterator<Item = T>,
        mut write: impl FnMut(&mut Self, T),
    ) {
        self.out.push(open);
        for (index, item) in items.into_iter().enumerate() {
            if index > 0 {
                self.out.push(',');
            }
            write(self, item);
        }
        self.out.push(close);
    }

    fn key(&mut self, key: &str) {
        self.out.extend(["\"", key, "\":"]);
    }

    /// Writes a container's brackets and keys, and leaves its values to `write`.
    fn container<'t, 'a>(
        &mut self,
        value: Value<'t, 'a>,
        keyed: bool,
        mut write: impl FnMut(&mut Self, Value<'t, 'a>),
    ) {
        self.list(
            if keyed { ['{', '}'] } else { ['[', ']'] },
            value.values(),
            |writer, inner| {
                if keyed {
                    writer.key(inner.key().0);
                }
                write(writer, inner);
            },
        );
    }

    fn value(&mut self, value: Value) {
        if !matches!(value.kind(), Kind::Object | Kind::Array) {
            self.out.push_str(value.raw());
        } else if let Some(table) = Table::plan(value) {
            self.table(value, &table);
        } else {
            self.container(value, value.kind() == Kind::Object, Self::value);
        }
    }

    fn table(&mut self, container: Value, table: &Table) {
        self.made_table = true;
        self.out.push('{');
        if let Some(key) = table.key {
            self.out.extend(["\"$key\":\"", key, "\","]);
        }
        if !table.shared.is_empty() {
            self.key("$shared");
            self.list(['{', '}'], &table.shared, |writer, column| {
                writer.key(column.key);
                writer.value(column.cells[0]);
            });
            self.out.push(',');
        }
        self.key("$columns");
        self.header(&table.columns);
        self.out.push(',');
        self.key("$rows");
        let mut next_row = 0;
        self.container(
            container,
            container.kind() == Kind::Object && table.key.is_none(),
            |writer, record| {
                if table
                    .rows
                    .get(next_row)
                    .is_some_and(|row| row.id() == record.id())
                {
                    writer.row(&table.columns, next_row);
                    next_row += 1;
                } else {
                    writer.value(record);
                }
            },
        );
        self.out.push('}');
    }

    fn header(&mut self, columns: &[Column]) {
        self.list(['[', ']'], columns, |writer, column| {
            if column.inner.is_empty() {
                writer.out.extend(["\"", column.key, "\""]);
            } else {
                writer.out.push('{');
                writer.key(column.key);
                writer.header(&column.inner);
                writer.out.push('}');
            }
        });
    }

    fn row(&mut self, columns: &[Column], row: usize) {
        self.list(['[', ']'], columns, |writer, column| {
            if column.inner.is_empty() {
                writer.value(column.cells[row])
            } else {
                writer.row(&column.inner, row)
            }
        });
    }
}
