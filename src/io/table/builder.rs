//! An output table with lazily evaluated columns.

use crate::Labels;
use crate::io::cell::is_safe_integer;

type Accessor<'a, T> = Box<dyn Fn(usize) -> T + Sync + 'a>;

/// A column as a function of the row index. NaN, `None` and the empty string are blanks.
pub enum OutputColumn<'a> {
    Real(Accessor<'a, f64>),
    Integer(Accessor<'a, Option<i64>>),
    Text(Accessor<'a, &'a str>),
}

/// Named columns to write. Each builder method appends columns of the type that it is named after.
pub struct Table<'a> {
    pub(in crate::io) row_count: usize,
    pub(in crate::io) columns: Vec<(String, OutputColumn<'a>)>,
}

impl<'a> Table<'a> {
    pub fn new(row_count: usize) -> Self {
        Self { row_count, columns: Vec::new() }
    }

    pub fn real(self, name: impl Into<String>, get_value: impl Fn(usize) -> f64 + Sync + 'a) -> Self {
        self.with_column(name.into(), OutputColumn::Real(Box::new(get_value)))
    }

    pub fn integer(self, name: impl Into<String>, get_value: impl Fn(usize) -> i64 + Sync + 'a) -> Self {
        self.with_column(name.into(), OutputColumn::Integer(Box::new(move |row| Some(get_value(row)))))
    }

    pub fn optional_integer(
        self,
        name: impl Into<String>,
        get_value: impl Fn(usize) -> Option<i64> + Sync + 'a,
    ) -> Self {
        self.with_column(name.into(), OutputColumn::Integer(Box::new(get_value)))
    }

    pub fn text(self, name: impl Into<String>, get_value: impl Fn(usize) -> &'a str + Sync + 'a) -> Self {
        self.with_column(name.into(), OutputColumn::Text(Box::new(get_value)))
    }

    /// Appends one real column for each of `names`, from row-major `values`.
    pub fn matrix<S: Into<String>>(self, names: impl IntoIterator<Item = S>, values: &'a [f64]) -> Self {
        let width = values.len() / self.row_count.max(1);
        let columns = (0..width).zip(names);
        columns.fold(self, |table, (column, name)| table.real(name, move |row| values[row * width + column]))
    }

    /// Appends class names: as numbers if all of them are numeric, otherwise as text.
    pub fn labels(self, name: impl Into<String>, labels: &'a Labels) -> Self {
        /// The values of `names`, if formatting each value reproduces its name.
        fn parse_all<T: std::str::FromStr + ToString>(names: &[String]) -> Option<Vec<T>> {
            names
                .iter()
                .map(|name| name.parse().ok().filter(|value: &T| value.to_string() == *name))
                .collect()
        }
        let names = labels.names();
        let get_class = |row: usize| labels.codes()[row] as usize;
        if let Some(values) = parse_all::<i64>(names) {
            let get_value = move |row| values.get(get_class(row)).copied();
            self.with_column(name.into(), OutputColumn::Integer(Box::new(get_value)))
        } else if let Some(values) = parse_all::<f64>(names)
            && values.iter().all(|value| is_safe_integer(*value))
        {
            self.real(name, move |row| values.get(get_class(row)).copied().unwrap_or(f64::NAN))
        } else {
            self.text(name, move |row| names.get(get_class(row)).map_or("", String::as_str))
        }
    }

    fn with_column(mut self, name: String, column: OutputColumn<'a>) -> Self {
        // A result replaces a passthrough column of the same name, as when an output is used as input.
        self.columns.retain(|(other, _)| *other != name);
        self.columns.push((name, column));
        self
    }
}
