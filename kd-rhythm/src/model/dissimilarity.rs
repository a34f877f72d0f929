//! `dissimilarity`: the keystroke vector dissimilarity of Anusas-amornkul and Bussabong (2024).
//!
//! Each sample is scaled to unit length. The enrollment's vector of standard deviations is
//! normalised to `w` and adjusted into weights. The distance is the Euclidean one between the
//! weighted sample and the weighted mean, times the number of features.

use std::sync::Arc;

use serde::Deserialize;

use super::Model;
use super::features::{Kind, Row, Value};
use super::learner::{Learner, Lesson, Measure};
use super::parameters::Parameters;
use super::scale::{completed, mean, mean_and_sd, means, min_and_range, per_feature};
use super::weighed::Sight;

pub(super) fn build(table: toml::Table) -> Result<Arc<dyn Model>, String> {
    Parameters::build(table, |parameters| {
        Ok(Dissimilarity {
            features: parameters.features(&[Kind::Interval, Kind::UpDown])?,
            normalisation: parameters.get("normalisation")?.unwrap_or_default(),
            weight: parameters.get("weight")?.unwrap_or_default(),
            c: parameters.within("c", 1.0..=1000.0)?.unwrap_or(10.0),
            deviations: parameters.bound("deviations", 0.0..=100.0)?,
        })
    })
}

struct Dissimilarity {
    features: Vec<Kind>,
    normalisation: Normalisation,
    weight: Weight,
    c: f64,
    /// The bound, in standard deviations above the mean of the enrollment's own distances.
    deviations: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, Deserialize)]
#[serde(rename_all = "kebab-case")]
enum Normalisation {
    Euclidean,
    Mean,
    #[default]
    MinMax,
    ZScore,
    Softmax,
    Relu,
}

fn length(vector: impl Iterator<Item = f64>) -> f64 {
    vector.map(|x| x * x).sum::<f64>().sqrt()
}

impl Normalisation {
    fn apply(self, sds: &[f64]) -> Vec<f64> {
        let each = sds.iter().copied();
        let ((centre, spread), (low, range)) = (mean_and_sd(sds), min_and_range(sds));
        let (values, origin, unit): (Vec<_>, _, _) = match self {
            Self::Euclidean => (sds.into(), 0.0, length(each)),
            Self::Mean => (sds.into(), centre, range),
            Self::MinMax => (sds.into(), low, range),
            Self::ZScore => (sds.into(), centre, spread),
            Self::Softmax => {
                let powers = each.map(f64::exp);
                (powers.clone().collect(), 0.0, powers.sum())
            }
            Self::Relu => (each.map(|sd| sd.max(0.0)).collect(), 0.0, 1.0),
        };
        let unit = unit.max(1e-12);
        values.iter().map(|x| (x - origin) / unit).collect()
    }
}

#[derive(Clone, Copy, Default, Deserialize)]
enum Weight {
    #[serde(rename = "w+c")]
    Shifted,
    #[serde(rename = "cw+1")]
    Scaled,
    #[default]
    #[serde(rename = "c-w")]
    ShiftedReversed,
    #[serde(rename = "1-cw")]
    ScaledReversed,
}

impl Weight {
    fn apply(self, w: f64, c: f64) -> f64 {
        match self {
            Self::Shifted => w + c,
            Self::Scaled => c * w + 1.0,
            Self::ShiftedReversed => c - w,
            Self::ScaledReversed => 1.0 - c * w,
        }
    }
}

/// `row` at unit length. `usual` stands in for missing times when the length is taken.
fn unit_vector(row: &[Value], usual: &[f64]) -> Row {
    let length = match row {
        // At unit length, a lone time would be the same for everyone.
        [_] => 1.0,
        _ => length(completed(row, usual)).max(1e-9),
    };
    row.iter()
        .map(|&time| time.scaled(0.0, length.recip()))
        .collect()
}

struct MasterVector {
    usual: Vec<f64>,
    centre: Vec<f64>,
    weights: Vec<f64>,
}

impl Learner for Dissimilarity {
    const SIGHT: Sight = Sight::Proportions;

    fn features(&self) -> &[Kind] {
        &self.features
    }

    fn learn(&self, Lesson { rows, .. }: Lesson<'_>) -> (impl Measure + use<>, Option<f64>) {
        let usual = means(rows);
        let vectors: Vec<_> = rows.iter().map(|row| unit_vector(row, &usual)).collect();
        let (centre, sds): (_, Vec<_>) = per_feature(&vectors, mean_and_sd).into_iter().unzip();
        let normalised = self.normalisation.apply(&sds).into_iter();
        let master = MasterVector {
            usual,
            centre,
            weights: normalised.map(|w| self.weight.apply(w, self.c)).collect(),
        };
        let bound = self.deviations.map(|deviations| {
            let own: Vec<_> = rows.iter().map(|row| master.distance(row)).collect();
            let (centre, spread) = mean_and_sd(&own);
            centre + deviations * spread
        });
        (master, bound)
    }
}

impl Measure for MasterVector {
    fn distance(&self, row: &[Value]) -> f64 {
        let vector = unit_vector(row, &self.usual).into_iter();
        let each = vector.zip(&self.centre).zip(&self.weights);
        let squares = each.filter_map(|((x, centre), w)| Some((w * (x.get()? - centre)).powi(2)));
        let features = row.len() as f64;
        (mean(squares) * features).sqrt() * features
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Section 4.1 of the paper. Its input is rounded, hence the tolerance.
    #[test]
    #[rustfmt::skip]
    fn the_papers_worked_example() {
        let sds = [0.0, 0.00234, 0.00229, 0.00255, 0.00177, 0.00230, 0.00118, 0.00086, 0.00085, 0.00133, 0.00109, 0.0];
        let printed = [
            (Normalisation::Euclidean, [0.0, 0.41756, 0.40853, 0.45481, 0.31578, 0.40957, 0.21054, 0.15394, 0.15134, 0.23661, 0.19370, 0.0]),
            (Normalisation::Mean, [-0.54096, 0.37714, 0.35728, 0.45904, 0.15336, 0.35958, -0.07803, -0.20249, -0.20821, -0.02071, -0.11506, -0.54096]),
            (Normalisation::MinMax, [0.0, 0.91810, 0.89824, 1.0, 0.69432, 0.90054, 0.46293, 0.33847, 0.33275, 0.52025, 0.42590, 0.0]),
            (Normalisation::ZScore, [-1.55996, 1.08757, 1.03029, 1.32374, 0.44224, 1.03691, -0.22502, -0.58391, -0.60041, -0.05971, -0.33179, -1.55996]),
            (Normalisation::Softmax, [0.08322, 0.08341, 0.08341, 0.08343, 0.08337, 0.08341, 0.08332, 0.08329, 0.08329, 0.08333, 0.08331, 0.08322]),
            (Normalisation::Relu, sds),
        ];
        for (normalisation, expected) in printed {
            // Softmax and ReLU barely vary, so they must match more closely to mean anything.
            let tolerance = if min_and_range(&expected).1 < 0.01 { 2e-5 } else { 0.005 };
            for (w, expected) in normalisation.apply(&sds).iter().zip(expected) {
                assert!((w - expected).abs() < tolerance, "{normalisation:?}: {w} for {expected}");
            }
        }
    }

    /// The reversed forms are from the same section.
    #[test]
    fn the_four_weights() {
        for (weight, w, c, expected) in [
            (Weight::ShiftedReversed, 0.91810, 10.0, 9.08190),
            (Weight::ShiftedReversed, -1.55996, 100.0, 101.55996),
            (Weight::ScaledReversed, 0.00234, 10.0, 0.97658),
            (Weight::Shifted, 0.25, 10.0, 10.25),
            (Weight::Scaled, 0.25, 10.0, 3.5),
        ] {
            assert!((weight.apply(w, c) - expected).abs() < 1e-4);
        }
    }
}
