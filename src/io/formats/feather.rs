//! Feather version 2, which is Arrow's IPC file format, and Arrow's IPC stream format.

use std::io::BufReader;

use arrow_array::RecordBatchReader;
use arrow_ipc::reader::{FileReader, StreamReader};

use super::arrow::{BatchLayout, SAMPLE_ROWS};
use crate::Result;
use crate::error::bail;
use crate::io::source::{Source, open_file, run_decoder};
use crate::io::table::TableReader;

pub fn open_table(source: Source) -> Result<TableReader> {
    let batches: Box<dyn RecordBatchReader> = if source.prefix.starts_with(b"ARROW1") {
        let file = open_file(&source.into_path()?)?;
        Box::new(run_decoder(|| FileReader::try_new_buffered(file, None))?)
    } else {
        Box::new(run_decoder(|| StreamReader::try_new(BufReader::new(source.stream), None))?)
    };
    let schema = batches.schema();
    let mut batches = batches.filter(|batch| !batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0));
    let Some(first) = run_decoder(|| batches.next().transpose())? else {
        bail!(Input, "the table has no rows")
    };
    let (columns, layout) = BatchLayout::infer(&first.slice(0, first.num_rows().min(SAMPLE_ROWS)), &schema)?;
    TableReader::new(columns, move |parser| {
        let fields = layout.find_fields(parser.projection);
        let mut table = parser.allocate_cells(0);
        let mut next = Some(first);
        while let Some(batch) = next {
            let batch = run_decoder(|| batch.project(&fields))?;
            for start in (0..batch.num_rows()).step_by(layout.get_batch_rows()) {
                let slice = batch.slice(start, layout.get_batch_rows().min(batch.num_rows() - start));
                let mut cells = parser.allocate_cells(slice.num_rows());
                layout.push_batch(parser, &mut cells, &slice, &fields, table.row_count)?;
                table.append(&cells)?;
            }
            next = run_decoder(|| batches.next().transpose())?;
        }
        Ok(table)
    })
}
