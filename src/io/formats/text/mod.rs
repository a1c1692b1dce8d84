//! Delimited text: splitting into blocks and records, layout detection, parsing and writing.

mod blocks;
mod decimal;
mod delimiter;
mod detect;
mod header;
mod layout;
mod reader;
mod records;
mod rewrite;
mod writer;

pub use blocks::Blocks;
pub use detect::open_table;
pub use layout::{Layout, LayoutHints, Role};
pub use reader::create_reader;
pub use records::Records;
pub use writer::{NodeNames, encode_entries, write_edge_list, write_table};
