//! Enums that front ends select by name.

use std::str::FromStr;

use crate::error::message;
use crate::{Error, Result};

/// An enum with strum's `EnumString`, `IntoStaticStr` and `VariantNames`.
pub trait Choice: Copy + FromStr + Into<&'static str> + strum::VariantNames + Send + Sync + 'static {
    fn name(self) -> &'static str {
        self.into()
    }

    fn from_name(name: &str) -> Result<Self> {
        let unknown = |_| Error::Option(message!("{name:?} is not one of {}", Self::VARIANTS.join(", ")));
        name.parse().map_err(unknown)
    }
}

impl<T: Copy + FromStr + Into<&'static str> + strum::VariantNames + Send + Sync + 'static> Choice for T {}
