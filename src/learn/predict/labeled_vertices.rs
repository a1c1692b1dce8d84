//! The given labels, by vertex.

use crate::Labels;

/// The part of a vertex's labels that name one class.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub struct Vote {
    pub vertex: u32,
    pub class: u32,
    pub share: f32,
}

/// Labelled vertices, which are the *sources*. Labels at one position are averaged.
pub struct LabeledVertices {
    pub classes: usize,
    /// Ascending.
    pub vertices: Vec<u32>,
    /// The votes of each source in turn, the largest first.
    votes: Vec<Vote>,
    offsets: Vec<usize>,
}

impl LabeledVertices {
    pub fn from_labels(labels: &Labels, vertex_of_row: &[u32]) -> Self {
        let pairs = labels.labeled_rows().map(|(row, class)| (vertex_of_row[row as usize], class));
        Self::new(pairs.collect(), labels.names().len())
    }

    /// From the vertex and class of each labelled row.
    pub fn new(mut pairs: Vec<(u32, u32)>, classes: usize) -> Self {
        pairs.sort_unstable();
        let mut labeled = Self { classes, vertices: Vec::new(), votes: Vec::new(), offsets: vec![0] };
        for group in pairs.chunk_by(|a, b| a.0 == b.0) {
            let (vertex, first) = (group[0].0, labeled.votes.len());
            let vote = |same: &[(u32, u32)]| Vote {
                vertex,
                class: same[0].1,
                share: same.len() as f32 / group.len() as f32,
            };
            labeled.votes.extend(group.chunk_by(PartialEq::eq).map(vote));
            labeled.votes[first..].sort_by(|a, b| b.share.total_cmp(&a.share));
            labeled.vertices.push(vertex);
            labeled.offsets.push(labeled.votes.len());
        }
        labeled
    }

    /// The same sources with `get_share(source, class)` for every class, which need not lie between 0 and 1.
    pub fn map_shares(&self, get_share: impl Fn(u32, usize) -> f64) -> Self {
        let pairs =
            (0..).zip(&self.vertices).flat_map(|source| std::iter::repeat(source).zip(0..self.classes));
        let votes = pairs.map(|((source, &vertex), class)| Vote {
            vertex,
            class: class as u32,
            share: get_share(source, class) as f32,
        });
        Self {
            classes: self.classes,
            vertices: self.vertices.clone(),
            votes: votes.collect(),
            offsets: (0..=self.len()).map(|source| source * self.classes).collect(),
        }
    }

    pub fn len(&self) -> usize {
        self.vertices.len()
    }

    /// Each class's share of the sources.
    pub fn compute_priors(&self) -> Vec<f64> {
        let mut priors = vec![0.0; self.classes];
        self.votes
            .iter()
            .for_each(|vote| priors[vote.class as usize] += f64::from(vote.share) / self.len() as f64);
        priors
    }

    /// The votes of a source, the largest first.
    pub fn get_votes(&self, source: u32) -> &[Vote] {
        &self.votes[self.offsets[source as usize]..self.offsets[source as usize + 1]]
    }

    /// The part of a source's labels that name `class`.
    pub fn get_share(&self, source: u32, class: usize) -> f64 {
        self.get_votes(source)
            .iter()
            .find(|vote| vote.class as usize == class)
            .map_or(0.0, |vote| vote.share.into())
    }
}
