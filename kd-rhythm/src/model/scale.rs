//! Centres and spreads of features, over the values that were seen.

use nalgebra::DMatrix;

use super::features::{MIN_SPREAD, Row, Value};

/// The mean of `values`, or 0 if there are none.
pub fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let each = values.into_iter();
    let (sum, count) = each.fold((0.0, 0_usize), |(sum, count), x| (sum + x, count + 1));
    sum / count.max(1) as f64
}

/// The mean of `term` over `values`. Four separate sums let the processor add four at a time.
pub fn mean_of(values: &[f64], term: impl Fn(f64) -> f64) -> f64 {
    let (fours, rest) = values.as_chunks::<4>();
    let add = |sums: [f64; 4], four: &[f64; 4]| std::array::from_fn(|i| sums[i] + term(four[i]));
    let sums = fours.iter().fold([0.0; 4], add).into_iter();
    sums.chain(rest.iter().map(|&x| term(x))).sum::<f64>() / values.len().max(1) as f64
}

/// The mean and the sample standard deviation (over n − 1).
pub fn mean_and_sd(values: &[f64]) -> (f64, f64) {
    let centre = mean_of(values, |x| x);
    let squares = mean_of(values, |x| (x - centre).powi(2)) * values.len() as f64;
    (centre, (squares / (values.len().max(2) - 1) as f64).sqrt())
}

/// The lowest of `values`, and the distance from there to the highest.
pub fn min_and_range(values: &[f64]) -> (f64, f64) {
    let low = values.iter().copied().fold(f64::INFINITY, f64::min);
    (low, values.iter().copied().fold(low, f64::max) - low)
}

/// The value that `share` of `values` lie at or under, interpolated; 0 if there are none.
pub fn quantile(values: impl IntoIterator<Item = f64>, share: f64) -> f64 {
    let mut values: Vec<_> = values.into_iter().collect();
    values.sort_by(f64::total_cmp);
    let place = share * values.len().saturating_sub(1) as f64;
    let at = |place: f64| values.get(place as usize).copied().unwrap_or_default();
    at(place) + place.fract() * (at(place.ceil()) - at(place))
}

/// Applies `summarise` to the values seen of each feature, oldest first.
pub fn per_feature<T>(rows: &[Row], mut summarise: impl FnMut(&[f64]) -> T) -> Vec<T> {
    let mut values = vec![0.0; rows.len()];
    let features = 0..rows.first().map_or(0, Vec::len);
    let summaries = features.map(|feature| {
        let mut count = 0;
        for value in rows.iter().map(|row| row[feature]) {
            values[count] = value.get().unwrap_or(f64::NAN);
            count += usize::from(value.is_seen());
        }
        summarise(&values[..count])
    });
    summaries.collect()
}

/// A centre, and one over a spread, for each feature.
pub struct Scale(Vec<(f64, f64)>);

impl Scale {
    /// `measure` gives the centre and spread of one feature's values.
    pub fn new(rows: &[Row], measure: impl Fn(&[f64]) -> (f64, f64)) -> Self {
        Self(per_feature(rows, |values| {
            let (centre, spread) = measure(values);
            (centre, spread.max(MIN_SPREAD).recip())
        }))
    }

    /// `(x − centre) / spread` for each feature.
    pub fn apply(&self, row: &[Value]) -> impl Iterator<Item = Option<f64>> {
        let each = row.iter().zip(&self.0);
        each.map(|(&x, &(centre, factor))| x.scaled(centre, factor).get())
    }

    pub fn apply_to_all(&self, rows: &[Row]) -> Vec<Row> {
        rows.iter()
            .map(|row| self.apply(row).map(Value::from).collect())
            .collect()
    }

    /// The sum of the absolute scaled values, where a missing one counts as the mean of the rest.
    pub fn absolute_sum(&self, row: &[Value]) -> f64 {
        let size = |x: &Value, &(centre, factor): &(f64, f64)| {
            x.scaled(centre, factor).get().map_or(0.0, f64::abs)
        };
        // Four separate sums, as in `mean_of`.
        let ((fours, rest), (scales, last)) = (row.as_chunks::<4>(), self.0.as_chunks::<4>());
        let sums = fours
            .iter()
            .zip(scales)
            .fold([0.0; 4], |sums, (four, scale)| {
                std::array::from_fn(|i| sums[i] + size(&four[i], &scale[i]))
            });
        let rest = rest.iter().zip(last).map(|(x, scale)| size(x, scale));
        let seen = row.iter().filter(|x| x.is_seen()).count();
        sums.into_iter().chain(rest).sum::<f64>() * row.len() as f64 / seen.max(1) as f64
    }
}

/// `rows` with their gaps filled by the values seen of the same feature, each in turn. Filling
/// with the mean would understate the spread of a feature that is seldom seen.
pub fn filled(rows: &[Row]) -> DMatrix<f64> {
    let mut spares = per_feature(rows, |values| Vec::from(values).into_iter().cycle());
    DMatrix::from_fn(rows.len(), spares.len(), |i, j| {
        rows[i][j]
            .get()
            .or_else(|| spares[j].next())
            .unwrap_or_default()
    })
}

/// The mean of each feature.
pub fn means(rows: &[Row]) -> Vec<f64> {
    per_feature(rows, |values| mean_of(values, |x| x))
}

/// `row` with each gap filled from `usual`.
pub fn completed(row: &[Value], usual: &[f64]) -> impl Iterator<Item = f64> {
    row.iter()
        .zip(usual)
        .map(|(x, &usual)| x.get().unwrap_or(usual))
}
