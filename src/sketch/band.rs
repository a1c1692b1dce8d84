//! The band around a class's boundary, to which a large problem can be restricted.
//!
//! L annihilates constants, so the high frequencies of an indicator decay exponentially with the distance
//! from the boundary. The subgraph of the band has the same high frequencies, up to its normalisation.

use std::collections::HashSet;

use super::nodes::Nodes;
use crate::{ClassBandwidth, GraphOptions, Laplacian, LaplacianKind, Result, Tail};

/// The width of a block, in units of σ.
const BLOCK_WIDTH: f64 = 8.0;

type BlockIndex = [i64; 3];

/// The nodes within a band, and the sizes of the whole problem.
pub struct Band {
    pub nodes: Nodes,
    indicator: Vec<f64>,
    class_weight: f64,
    total_weight: f64,
}

impl Band {
    /// The nodes near both the class and its complement. The width grows with the moment `order`.
    pub fn new(nodes: &Nodes, is_member: impl Fn(u32) -> bool, sigma: f64, order: usize) -> Self {
        let get_block = |node: usize| -> BlockIndex {
            let position = nodes.get_position(node);
            std::array::from_fn(|axis| {
                position.get(axis).map_or(0, |x| (x / (BLOCK_WIDTH * sigma)).floor() as i64)
            })
        };
        let mut blocks = [HashSet::new(), HashSet::new()];
        let mut weights = [0.0; 2];
        let mut previous = [None; 2];
        for node in 0..nodes.len() {
            let side = usize::from(is_member(nodes.classes[node]));
            let block = get_block(node);
            weights[side] += nodes.weights[node];
            if previous[side].replace(block) != Some(block) {
                blocks[side].insert(block);
            }
        }
        let radius = 2 + order.max(16) as i64 / 16;
        let [outside, inside] =
            blocks.map(|blocks| (0..nodes.dim).fold(blocks, |blocks, axis| dilate(&blocks, axis, radius)));
        let selected = &outside & &inside;

        let mut band = Nodes::new(nodes.dim);
        for node in (0..nodes.len()).filter(|&node| selected.contains(&get_block(node))) {
            band.add_node(nodes.get_position(node), nodes.weights[node], nodes.classes[node]);
        }
        let indicator = band.classes.iter().map(|&class| f64::from(is_member(class))).collect();
        Self { nodes: band, indicator, class_weight: weights[1], total_weight: weights[0] + weights[1] }
    }

    /// The class's moments and bandwidth in the whole graph. `None` if the band has too little of the class.
    pub fn measure_class(
        &self,
        name: &str,
        options: &GraphOptions,
        order: usize,
        tail: Tail,
    ) -> Result<Option<ClassBandwidth>> {
        let weights = &self.nodes.weights;
        let energy_ratio =
            weights.iter().zip(&self.indicator).map(|(m, f)| m * f).sum::<f64>() / self.class_weight;
        let Ok(tail) = Tail::new(tail.get() / energy_ratio) else { return Ok(None) };
        let scale = weights.iter().sum::<f64>() / self.total_weight;
        let laplacian = Laplacian::new(self.nodes.build_graph(options)?, LaplacianKind::Combinatorial)?;
        Ok(Some(ClassBandwidth {
            class: name.into(),
            count: self.class_weight.round() as usize,
            moments: laplacian.moments(&self.indicator, order)?.scale(scale, energy_ratio),
            bandwidth: laplacian.bandwidth(&self.indicator, tail)?.scale(scale).scale_energy(energy_ratio),
        }))
    }
}

fn dilate(blocks: &HashSet<BlockIndex>, axis: usize, radius: i64) -> HashSet<BlockIndex> {
    let shift = |mut block: BlockIndex, offset| {
        block[axis] = block[axis].saturating_add(offset);
        block
    };
    blocks.iter().flat_map(|&block| (-radius..=radius).map(move |offset| shift(block, offset))).collect()
}
