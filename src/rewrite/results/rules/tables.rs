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
use crate::rewrite::results::columns::{Column, Refine, Table};

pub(crate) fn tabulate(value: Value) -> Option<String> {
    Some(write(value, |_| 0)?.out)
}

/// `None` if the value has no table.
pub(super) fn write(value: Value, refine: Refine) -> Option<TableWriter> {
    let mut writer = TableWriter {
        out: String::with_capacity(value.raw().len()),
        refine,
        made_table: false,
        made_derived: false,
    };
    writer.value(value);
    (writer.made_table && !value.has_key_within("$columns")).then_some(writer)
}

pub(super) struct TableWriter {
    pub out: String,
    pub made_derived: bool,
    refine: Refine,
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
        } else if let Some(table) = Table::plan(value, self.refine) {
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
                writer.value(column.cells.first());
            });
            self.out.push(',');
        }
        if table.columns.iter().any(Column::has_derivation) {
            self.made_derived = true;
            self.key("$derived");
            self.templates(&table.columns);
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
                if next_row < table.rows.len() && table.rows.get(next_row).id() == record.id() {
                    writer.row(&table.columns, next_row);
                    next_row += 1;
                } else {
                    writer.value(record);
                }
            },
        );
        self.out.push('}');
    }

    fn templates(&mut self, columns: &[Column]) {
        let derived = columns.iter().filter(|column| column.has_derivation());
        self.list(['{', '}'], derived, |writer, column| {
            writer.key(column.key);
            match &column.derivation {
                Some(derivation) => writer.out.extend(["\"", &derivation.template, "\""]),
                None => writer.templates(&column.inner),
            }
        });
    }

    fn header(&mut self, columns: &[Column]) {
        let written = columns.iter().filter(|column| column.is_written());
        self.list(['[', ']'], written, |writer, column| {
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
        let written = columns.iter().filter(|column| column.is_written());
        self.list(['[', ']'], written, |writer, column| {
            match &column.derivation {
                Some(derivation) => writer.out.extend(["\"", derivation.rests[row], "\""]),
                None if column.inner.is_empty() => writer.value(column.cells.get(row)),
                None => writer.row(&column.inner, row),
            }
        });
    }
}
