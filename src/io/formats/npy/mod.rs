//! NumPy's array format, as a table or as a member of an `.npz`.

mod array;
mod stream;
mod table;
mod writer;

pub use array::ArrayReader;
pub use stream::open_stream;
pub use table::open_table;
pub use writer::{write_header, write_table};
