//! `isolation-forest`: the forest that Prykhodko and Trukhov (2024) compare with.
//!
//! Each tree splits the owner's samples at random until they stand alone. A stranger's sample is
//! isolated in fewer splits. With `h` the mean path length and `c(n)` the one expected among `n`
//! samples, the paper's score is `2^(−h/c)`; the distance `k · (c/h)²`, for `k` features, ranks
//! samples the same way.

use std::sync::Arc;

use nalgebra::DMatrix;
use rand::seq::SliceRandom;
use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;
use statrs::consts::EULER_MASCHERONI;

use super::Model;
use super::features::{Kind, MIN_SPREAD, Value};
use super::learner::{Learner, Lesson, Measure};
use super::parameters::Parameters;
use super::scale::{filled, mean, quantile};

pub(super) fn build(table: toml::Table) -> Result<Arc<dyn Model>, String> {
    Parameters::build(table, |parameters| {
        Ok(IsolationForest {
            features: parameters.features(Kind::BENCHMARK)?,
            trees: parameters.within("trees", 1..=1000)?.unwrap_or(100),
            samples: parameters.within("samples", 2..=256)?.unwrap_or(256),
            extrapolate: parameters.get("extrapolate")?.unwrap_or(true),
            contamination: parameters.bound("contamination", 0.0..=0.5)?,
        })
    })
}

struct IsolationForest {
    features: Vec<Kind>,
    trees: usize,
    /// The most that one tree is grown on.
    samples: usize,
    /// Whether a value beyond all of the owner's is isolated sooner than the last of those.
    extrapolate: bool,
    /// The share of the owner's own samples that the bound leaves out.
    contamination: Option<f64>,
}

enum Node {
    /// Holds the path length still to be expected.
    Leaf(f64),
    /// The branch below `cut` is the next node; the other starts at `above`.
    Split {
        feature: usize,
        cut: f64,
        above: usize,
        /// The share of the owner's samples that went below.
        share_below: f64,
        /// The range of the owner's values here.
        low: f64,
        high: f64,
    },
}

/// `c(n)`: the mean length of an unsuccessful search in a binary tree of `n` items.
fn expected_path(n: usize) -> f64 {
    let others = n as f64 - 1.0;
    match n {
        0..=2 => others.max(0.0),
        _ => 2.0 * (others.ln() + EULER_MASCHERONI) - 2.0 * others / n as f64,
    }
}

struct Forest {
    nodes: Vec<Node>,
    roots: Vec<usize>,
    /// The samples that each tree was grown on.
    size: usize,
    extrapolate: bool,
}

impl Forest {
    /// The path to expect among `members` of the owner's samples. Extrapolation counts the
    /// sample being measured as one more.
    fn path_among(&self, members: usize) -> f64 {
        expected_path(members + usize::from(self.extrapolate))
    }

    fn grow(&mut self, data: &DMatrix<f64>, members: &mut [usize], room: u32, rng: &mut Pcg64Mcg) {
        if members.len() < 2 || room == 0 {
            return self.nodes.push(Node::Leaf(self.path_among(members.len())));
        }
        let feature = rng.random_range(0..data.ncols());
        let values = &data.as_slice()[feature * data.nrows()..];
        let (mut low, mut high) = (f64::INFINITY, f64::NEG_INFINITY);
        for &member in &*members {
            (low, high) = (low.min(values[member]), high.max(values[member]));
        }
        // A constant feature still needs a range to cut and to compare with.
        high = high.max(low + MIN_SPREAD);
        let cut = low + (high - low) * rng.random::<f64>();
        // Partitions without a branch, which the processor could not predict.
        let mut count = 0;
        for i in 0..members.len() {
            let is_below = values[members[i]] < cut;
            members.swap(count, i);
            count += usize::from(is_below);
        }
        let (place, share_below) = (self.nodes.len(), count as f64 / members.len() as f64);
        let (below, above) = members.split_at_mut(count);
        self.nodes.push(Node::Leaf(0.0));
        self.grow(data, below, room - 1, rng);
        self.nodes[place] = Node::Split {
            feature,
            cut,
            above: self.nodes.len(),
            share_below,
            low,
            high,
        };
        self.grow(data, above, room - 1, rng);
    }

    fn path(&self, node: usize, row: &[Value]) -> f64 {
        match self.nodes[node] {
            Node::Leaf(rest) => rest,
            Node::Split {
                feature,
                cut,
                above,
                share_below,
                low,
                high,
            } => match row[feature].get() {
                Some(x) => {
                    // Had `x` been among the samples, the cut might have fallen between it and all
                    // of them. Without this, no distance is further than the owner's worst sample.
                    let goes_on = if self.extrapolate {
                        (high - low) / (high.max(x) - low.min(x))
                    } else {
                        1.0
                    };
                    1.0 + goes_on * self.path(if x < cut { node + 1 } else { above }, row)
                }
                None => {
                    1.0 + share_below * self.path(node + 1, row)
                        + (1.0 - share_below) * self.path(above, row)
                }
            },
        }
    }
}

impl Learner for IsolationForest {
    const IS_COSTLY: bool = true;

    fn features(&self) -> &[Kind] {
        &self.features
    }

    fn learn(&self, Lesson { rows, .. }: Lesson<'_>) -> (impl Measure + use<>, Option<f64>) {
        let (data, size) = (filled(rows), rows.len().min(self.samples));
        let mut forest = Forest {
            nodes: Vec::new(),
            roots: Vec::new(),
            size,
            extrapolate: self.extrapolate,
        };
        let mut rng = Pcg64Mcg::seed_from_u64(0);
        let mut members: Vec<_> = (0..rows.len()).collect();
        let depth = size.next_power_of_two().ilog2();
        for _ in 0..self.trees {
            if size < rows.len() {
                members.shuffle(&mut rng);
            }
            forest.roots.push(forest.nodes.len());
            forest.grow(&data, &mut members[..size], depth, &mut rng);
        }
        let own = rows.iter().map(|row| forest.distance(row));
        let bound = self.contamination.map(|share| quantile(own, 1.0 - share));
        (forest, bound)
    }
}

impl Measure for Forest {
    fn distance(&self, row: &[Value]) -> f64 {
        let path = mean(self.roots.iter().map(|&root| self.path(root, row)));
        row.len() as f64 * (self.path_among(self.size) / path).powi(2)
    }
}
