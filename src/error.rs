//! Errors and notes. A message refers to a [`Parameter`] symbolically, and each front end formats it.

use std::cell::RefCell;
use std::fmt::{self, Display, Write};
use std::path::PathBuf;

/// The result of any call that can fail.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A parameter is invalid for any input.
    #[error("{0}")]
    Option(Message),
    /// The input is malformed, or unsuitable for the operation.
    #[error("{0}")]
    Input(Message),
    /// The operation exceeds a limit, the available memory or the disk space.
    #[error("{0}")]
    TooLarge(Message),
    /// Reading or writing a file failed.
    #[error("{}: {cause}", path.display())]
    File {
        /// The file.
        path: PathBuf,
        /// The operating system's error.
        cause: std::io::Error,
    },
    /// A polynomial recurrence overflowed.
    #[error("the Chebyshev recurrence diverged; scale the signal down")]
    Diverged,
    /// The progress callback requested cancellation.
    #[error("interrupted")]
    Cancelled,
}

impl Error {
    /// The error text, with each parameter formatted as in [`Message::render`].
    pub fn render(&self, format_parameter: impl Fn(Parameter, Option<&str>) -> String) -> String {
        match self {
            Self::Option(message) | Self::Input(message) | Self::TooLarge(message) => {
                message.render(format_parameter)
            }
            other => other.to_string(),
        }
    }
}

/// A parameter that a message can refer to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::IntoStaticStr)]
#[strum(serialize_all = "snake_case")]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant is the parameter of the same name")]
pub enum Parameter {
    Accuracy,
    Categorical,
    Columns,
    Count,
    Decimal,
    Delimiter,
    Encoding,
    Graph,
    Header,
    IdBase,
    Ignore,
    IntrinsicDimension,
    JoinColumn,
    KeepTotals,
    Kernel,
    Knn,
    LabelColumn,
    LabelWeight,
    Labels,
    LabelsDecimal,
    LabelsDelimiter,
    LabelsHeader,
    LabelsNoHeader,
    MaxCount,
    Method,
    Metric,
    NoHeader,
    Operator,
    Output,
    Pca,
    Radius,
    Repeats,
    Scaling,
    Sigma,
    Signal,
    Sketch,
    Unlabeled,
    Weights,
}

impl Parameter {
    /// The name in snake case, such as `label_column`.
    pub fn name(self) -> &'static str {
        self.into()
    }

    /// A reference to the parameter with a value, such as `radius=inf`.
    pub(crate) fn with(self, value: impl Display) -> Message {
        Message { segments: vec![Segment::Parameter(self, Some(value.to_string()))] }
    }
}

/// Text with references to parameters. It converts to a string in keyword syntax, such as `knn=5`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Message {
    segments: Vec<Segment>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Segment {
    Text(String),
    Parameter(Parameter, Option<String>),
}

impl Message {
    /// The text, with `format_parameter(parameter, value)` in place of each reference.
    pub fn render(&self, format_parameter: impl Fn(Parameter, Option<&str>) -> String) -> String {
        let render_segment = |segment: &Segment| match segment {
            Segment::Text(text) => text.clone(),
            Segment::Parameter(parameter, value) => format_parameter(*parameter, value.as_deref()),
        };
        self.segments.iter().map(render_segment).collect()
    }

    /// Replaces each referenced parameter by `map(parameter)`.
    pub(crate) fn map_parameters(&mut self, map: impl Fn(Parameter) -> Parameter) {
        for segment in &mut self.segments {
            if let Segment::Parameter(parameter, _) = segment {
                *parameter = map(*parameter);
            }
        }
    }
}

impl Display for Message {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&self.render(|parameter, value| match value {
            Some(value) => format!("{}={value}", parameter.name()),
            None => format!("`{}`", parameter.name()),
        }))
    }
}

impl<T: Into<String>> From<T> for Message {
    fn from(text: T) -> Self {
        Self { segments: vec![Segment::Text(text.into())] }
    }
}

impl From<Parameter> for Message {
    fn from(parameter: Parameter) -> Self {
        Self { segments: vec![Segment::Parameter(parameter, None)] }
    }
}

/// The sink of [`message!`]. Text and references are appended in the order in which they are formatted.
#[derive(Default)]
pub(crate) struct MessageBuilder(pub RefCell<Message>);

impl MessageBuilder {
    pub fn embed(&self, reference: impl Into<Message>) -> impl Display {
        let segments = reference.into().segments;
        fmt::from_fn(move |_| {
            self.0.borrow_mut().segments.extend_from_slice(&segments);
            Ok(())
        })
    }
}

impl Write for &MessageBuilder {
    fn write_str(&mut self, text: &str) -> fmt::Result {
        self.0.borrow_mut().segments.push(Segment::Text(text.into()));
        Ok(())
    }
}

/// Builds a [`Message`] as `format!` does. Named arguments after a semicolon are parameters or messages:
/// `message!("k = {} is too large; decrease {knn}", k; knn = Parameter::Knn)`.
macro_rules! message {
    ($template:literal $(, $value:expr)* $(,)? $(; $($name:ident = $reference:expr),+ $(,)?)?) => {{
        let builder = $crate::error::MessageBuilder::default();
        let arguments = format_args!($template $(, $value)* $($(, $name = builder.embed($reference))+)?);
        let _ = std::fmt::write(&mut &builder, arguments);
        builder.0.take()
    }};
}

/// Returns `Error::$kind` with a [`message!`].
macro_rules! bail {
    ($kind:ident, $($message:tt)+) => {
        return Err($crate::Error::$kind($crate::error::message!($($message)+)))
    };
}

/// Calls [`bail!`] unless the condition holds. A comparison with NaN does not hold.
macro_rules! ensure {
    ($condition:expr, $($error:tt)+) => {{
        let holds: bool = $condition;
        if !holds {
            $crate::error::bail!($($error)+);
        }
    }};
}
pub(crate) use {bail, ensure, message};

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn message_renders_parameters_in_the_syntax_of_the_caller() {
        let hint = message!("decrease {knn}"; knn = Parameter::Knn);
        let message = message!("{:.1} with {radius}; {hint}", 0.25; radius = Parameter::Radius.with("inf"), hint = hint);
        assert_eq!(message.to_string(), "0.2 with radius=inf; decrease `knn`");
        let rendered = message.render(|parameter, value| format!("<{}:{value:?}>", parameter.name()));
        assert_eq!(rendered, r#"0.2 with <radius:Some("inf")>; decrease <knn:None>"#);
    }
}
