//! Format-independent tables: a schema and a row parser for input, and [`Table`] for output.

mod builder;
mod keys;
mod parser;
mod schema;
mod strings;

pub use builder::{OutputColumn, Table};
pub use keys::Keys;
pub use parser::{Cells, Projection, RowError, RowParser};
pub use schema::{Column, Schema, ensure_width, is_numeric_majority};
pub use strings::StringColumn;

use crate::error::message;
use crate::{Message, Result};

/// An open table whose schema is known and whose rows have not been read.
pub struct TableReader {
    pub schema: Schema,
    read_rows: Box<ReadRows>,
}

type ReadRows = dyn FnOnce(&RowParser) -> Result<Cells>;

impl TableReader {
    /// `read_rows` passes every row of the file to the parser.
    pub fn new(
        columns: Vec<Column>,
        read_rows: impl FnOnce(&RowParser) -> Result<Cells> + 'static,
    ) -> Result<Self> {
        Ok(Self { schema: Schema::new(columns)?, read_rows: Box::new(read_rows) })
    }

    pub fn read(self, projection: &Projection, notes: &mut Vec<Message>) -> Result<Cells> {
        let parser = RowParser { projection, schema: &self.schema };
        let cells = (self.read_rows)(&parser)?;
        if cells.comment_count > 0 {
            notes.push(message!(
                "skipped {} comment line(s) among the rows; quote a first cell that starts with # to read it",
                cells.comment_count
            ));
        }
        parser.ensure_text_columns(&cells).map(|()| cells)
    }
}
