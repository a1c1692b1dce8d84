//! Excel workbooks. A sheet is converted to CSV, so that titles, headers and totals follow the same rules.

use std::io::{Cursor, Read};

use calamine::{Data, Reader, SheetVisible, Xlsx};

use super::text::{self, LayoutHints};
use crate::error::{bail, message};
use crate::io::cell::{escape_formula, format_list};
use crate::io::options::Dialect;
use crate::io::source::{Source, run_decoder, to_corruption_error};
use crate::io::table::TableReader;
use crate::{Message, Result};

/// Reads the first visible sheet.
pub fn open_table(mut source: Source, hints: &LayoutHints, notes: &mut Vec<Message>) -> Result<TableReader> {
    let mut bytes = Vec::new();
    source.stream.read_to_end(&mut bytes).map_err(to_corruption_error)?;
    let Ok(mut workbook) = run_decoder(|| Xlsx::new(Cursor::new(bytes))) else {
        bail!(
            Input,
            "the file is a zip archive that is damaged or is not an .xlsx workbook; extract it, or save the table as CSV"
        );
    };
    let sheets = workbook.sheets_metadata().iter().filter(|sheet| sheet.visible == SheetVisible::Visible);
    let names = Vec::from_iter(sheets.map(|sheet| sheet.name.clone()));
    let Some((name, others)) = names.split_first() else { bail!(Input, "the workbook has no visible sheet") };
    if !others.is_empty() {
        notes.push(message!("read the first sheet, {name:?}, and skipped {}", format_list(others)));
    }
    let range = run_decoder(|| workbook.worksheet_range(name))?;
    let mut writer = csv::WriterBuilder::new().comment(Some(b'#')).from_writer(Vec::new());
    range
        .rows()
        .try_for_each(|row| writer.write_record(row.iter().map(format_cell)))
        .map_err(to_corruption_error)?;
    let csv = writer.into_inner().map_err(to_corruption_error)?;
    let dialect = &Dialect {
        delimiter: Some(b','),
        header: hints.dialect.header,
        decimal_comma: Some(false),
        encoding: None,
    };
    text::open_table(Source::from_stream(Cursor::new(csv))?, &LayoutHints { dialect, ..*hints }, notes)
}

fn format_cell(cell: &Data) -> String {
    match cell {
        Data::String(text) => escape_formula(text).into(),
        Data::DateTime(time) if time.is_datetime() => {
            let (year, month, day, hour, minute, second, _) = time.to_ymd_hms_milli();
            format!("{year:04}-{month:02}-{day:02}T{hour:02}:{minute:02}:{second:02}")
        }
        _ => cell.to_string(),
    }
}
