//! The input of the commands that learn from labels: a table with mixed columns, or an imported graph.

use serde_json::{Value, json};

use super::console::Console;
use super::graph_source::{GraphSource, GraphSourceArgs};
use super::input::{self, InputArgs};
use super::parse;
use super::report::PhaseTimer;
use crate::error::ensure;
use crate::io::{Annotations, ReadOptions};
use crate::learn::{Dataset, Features, Preprocessing, Scaling};
use crate::{Metric, Result};

#[derive(clap::Args)]
#[command(next_help_heading = "Points")]
pub struct ScalingArgs {
    /// How numeric columns are scaled; auto decides from their structure and the labels [default: auto]
    #[arg(long, value_parser = parse::choice::<Scaling>())]
    scaling: Option<Scaling>,
    /// Columns to read as categories, whatever they hold [default: text columns with a few levels]
    #[arg(long, value_name = "A,B", value_delimiter = ',')]
    categorical: Vec<String>,
}

impl ScalingArgs {
    pub fn is_given(&self) -> bool {
        self.scaling.is_some() || !self.categorical.is_empty()
    }

    /// `has_length` says that an option is a length in the units of the points. They are then coordinates,
    /// as under the haversine metric, for which a mean is no estimate and a category has no meaning.
    pub fn read_features(
        &self,
        input: &InputArgs,
        options: ReadOptions,
        has_length: bool,
        console: &Console,
    ) -> Result<(Features<'static>, Preprocessing, Annotations)> {
        let mut preprocessing = input.get_preprocessing()?;
        let is_consistent = preprocessing.scaling == Scaling::Auto
            || self.scaling.is_none_or(|scaling| scaling == Scaling::Standard);
        ensure!(
            is_consistent,
            Option,
            "--standardize means --scaling standard, so it conflicts with another scaling"
        );
        preprocessing.scaling = self.scaling.unwrap_or(preprocessing.scaling);
        let is_mixed = !has_length && preprocessing.metric != Metric::Haversine;
        ensure!(
            is_mixed || self.categorical.is_empty(),
            Option,
            "--categorical conflicts with --sigma, --radius, --width and --metric haversine, which require coordinates"
        );
        let options = ReadOptions { categorical: self.categorical.clone(), ..options };
        let (features, annotations) = input.read_features(&options, is_mixed, console)?;
        Ok((features, preprocessing, annotations))
    }

    /// With `labeled_only`, rows without a label are left out, and the annotations' labels are those of the others.
    pub fn read_dataset(
        &self,
        source: &GraphSourceArgs,
        options: ReadOptions,
        labeled_only: bool,
        console: &Console,
    ) -> Result<(Dataset<'static>, Annotations, PhaseTimer)> {
        let restrict_labels = |annotations: &mut Annotations| -> Result<Option<Vec<u32>>> {
            let Some(all) = labeled_only.then(|| input::classes(annotations)).transpose()? else {
                return Ok(None);
            };
            let Some(rows) = input::list_labeled_rows(all, console) else { return Ok(None) };
            annotations.labels = Some(all.gather_rows(&rows)?);
            Ok(Some(rows))
        };
        if source.is_imported() {
            let is_unscaled = self.scaling != Some(Scaling::Standard) && self.categorical.is_empty();
            ensure!(
                is_unscaled,
                Option,
                "--graph has no columns, so it conflicts with --scaling standard and --categorical"
            );
            let (mut graph, mut annotations, timer) = source.read(&options, console)?;
            if let Some(rows) = restrict_labels(&mut annotations)? {
                graph = graph.select_rows(&rows)?;
            }
            let GraphSource::Imported(imported) = graph else {
                return Err(crate::Error::Option("--graph is required".into()));
            };
            return Ok((Dataset::from_imported(&imported)?, annotations, timer));
        }
        let graph_options = source.graph_args.options()?;
        let mut timer = PhaseTimer::start();
        let (mut features, preprocessing, mut annotations) =
            self.read_features(&source.input, options, graph_options.has_length(), console)?;
        if let Some(rows) = restrict_labels(&mut annotations)? {
            features = features.gather_rows(&rows);
        }
        timer.read = timer.lap();
        Ok((Dataset::new(features, preprocessing, graph_options)?, annotations, timer))
    }
}

/// Adds the scaling and the categorical columns to the JSON `results`, and returns their line of text.
pub fn describe_scaling(scaling: Scaling, annotations: &Annotations, results: &mut Value) -> &'static str {
    results["scaling"] = json!(scaling);
    results["categorical"] = json!(annotations.categories);
    match scaling {
        _ if annotations.features.is_empty() => "",
        Scaling::Standard => "The numeric columns are standardized.\n",
        _ => "The numeric columns are used unscaled.\n",
    }
}
