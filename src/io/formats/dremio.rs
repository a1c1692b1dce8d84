//! The Parquet footers of older versions of Dremio, which pyarrow reads and the parquet crate rejects.

use std::fs::File;
use std::io::{Read, Seek, SeekFrom};

use memchr::memmem;
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::errors::ParquetError;
use parquet::file::metadata::ParquetMetaDataReader;

use crate::io::source::run_decoder;

/// Returns `None` if `file` is not from Dremio, or is damaged.
pub fn load_dremio_metadata(file: File) -> Option<ArrowReaderMetadata> {
    let mut footer = read_footer(file).filter(|footer| memmem::find(footer, b"dremio.").is_some())?;
    // Dremio stores a list of structs in field 15 of a column's metadata, which the format later assigned
    // to an integer. In Thrift's compact protocol, 0x29 after field 13's last struct is "a list, at 13 + 2".
    // Changing that to 13 + 15 makes it an unknown field, which is skipped.
    for index in 1..footer.len() - 1 {
        if footer[index - 1..=index] == [0x00, 0x29] && footer[index + 1] & 0x0f == 0x0c {
            footer[index] = 0xf9;
        }
    }
    let decode = || -> Result<_, ParquetError> {
        let mut builder = ParquetMetaDataReader::decode_metadata(&footer)?.into_builder();
        let mut groups = builder.take_row_groups();
        // It also writes a dictionary offset of 0 for a column that has no dictionary.
        for column in groups.iter_mut().flat_map(|group| group.columns_mut()) {
            let offset = column.dictionary_page_offset().filter(|&offset| offset > 0);
            *column = column.clone().into_builder().set_dictionary_page_offset(offset).build()?;
        }
        ArrowReaderMetadata::try_new(builder.set_row_groups(groups).build().into(), Default::default())
    };
    run_decoder(decode).ok()
}

/// The footer is followed by its length and the signature, four bytes each.
fn read_footer(mut file: File) -> Option<Vec<u8>> {
    let mut length = [0; 4];
    file.seek(SeekFrom::End(-8)).and_then(|_| file.read_exact(&mut length)).ok()?;
    let length = u32::from_le_bytes(length);
    file.seek(SeekFrom::End(-8 - i64::from(length))).ok()?;
    let mut footer = vec![0; length as usize];
    file.read_exact(&mut footer).ok().map(|()| footer)
}
