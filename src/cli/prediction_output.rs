//! The files and the class table of a prediction.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::format::{TextTable, format_count};
use crate::io::{Annotations, Table, TableFile};
use crate::{Labels, Result};

/// The table lists this many classes at most; JSON has them all.
const MAX_LISTED_CLASSES: usize = 20;

pub struct PredictionFiles {
    predictions: Option<TableFile>,
    scores: Option<TableFile>,
}

impl PredictionFiles {
    pub fn new(predictions: &Option<PathBuf>, scores: &Option<PathBuf>, inputs: &[&Path]) -> Result<Self> {
        let open =
            |path: &Option<PathBuf>| path.as_ref().map(|path| TableFile::new(path, inputs)).transpose();
        Ok(Self { predictions: open(predictions)?, scores: open(scores)? })
    }

    /// Whether a file takes the text columns of the input.
    pub fn has_table(&self) -> bool {
        self.predictions.iter().chain(&self.scores).any(|file| !file.is_array())
    }

    pub fn has_scores(&self) -> bool {
        self.scores.is_some()
    }

    /// `scores` has a column for each of `names`, if a file takes them.
    pub fn write(
        self,
        annotations: &Annotations,
        predicted: &Labels,
        confidence: &[f64],
        names: &[String],
        scores: &[f64],
    ) -> Result<()> {
        let create_table = |file: &TableFile| match file.is_array() {
            true => Table::new(predicted.len()),
            false => annotations.create_table(predicted.len(), |row| row),
        };
        if let Some(file) = self.predictions {
            let table = create_table(&file).labels("prediction", predicted);
            let table = if file.is_array() { table } else { table.real("confidence", |row| confidence[row]) };
            file.write(&table)?;
        }
        if let Some(file) = self.scores {
            let table = create_table(&file).matrix(names.iter().map(|name| format!("score_{name}")), scores);
            file.write(&table)?;
        }
        Ok(())
    }
}

/// The labelled and predicted rows of each of `names`, as JSON and as text.
pub fn count_classes(names: &[String], given: Option<&Labels>, predicted: &Labels) -> (Value, TextTable) {
    let counts = HashMap::<_, _>::from_iter(predicted.names().iter().zip(predicted.counts()));
    let labeled_counts = given.map_or_else(|| vec![0; names.len()], Labels::counts);
    let get_predicted = |name| counts.get(name).copied().unwrap_or(0);
    let mut classes = Vec::from_iter(
        names.iter().zip(labeled_counts).map(|(name, labeled)| (name.clone(), labeled, get_predicted(name))),
    );
    let entries = classes.iter().map(
        |(class, labeled, predicted)| json!({ "class": class, "labeled": labeled, "predicted": predicted }),
    );
    let entries = entries.collect();
    if classes.len() > MAX_LISTED_CLASSES {
        classes.sort_by_key(|&(.., predicted)| std::cmp::Reverse(predicted));
        let rest = classes.split_off(MAX_LISTED_CLASSES);
        let name = format!("{} more", rest.len());
        classes.push((name, rest.iter().map(|class| class.1).sum(), rest.iter().map(|class| class.2).sum()));
    }
    let mut table = TextTable::new(["class", "labelled", "predicted"]);
    classes.into_iter().for_each(|(class, labeled, predicted)| {
        table.add_row([class, format_count(labeled), format_count(predicted)])
    });
    (entries, table)
}
