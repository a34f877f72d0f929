//! What the published models have in common: they learn from rows of features, and measure rows.

use super::features::{Kind, Layout, Row, Value};
use super::weighed::Sight;
use super::{Fitted, Model, Scale, Training};
use crate::sample::Rhythm;

/// The distance of a sample that cannot be measured, as when it shows no feature that was learned.
const UNMEASURED: f64 = 1e9;

/// What a [`Learner`] learns from.
#[derive(Clone, Copy)]
pub struct Lesson<'a> {
    /// Oldest first. There is a row and a feature, and each of either shows some value.
    pub rows: &'a [Row],
    pub layout: &'a Layout,
    pub training: Training<'a>,
    pub form: Form,
}

/// How a [`Learner`] is used.
#[derive(Clone, Copy)]
pub enum Form {
    /// Alone, as in its paper.
    Plain,
    /// On restated samples, beside the population term.
    Weighed,
}

/// A [`Model`] that works on features.
pub trait Learner: Send + Sync {
    /// See [`Model::is_costly`].
    const IS_COSTLY: bool = false;
    /// Whether others are compared with it, so that it keeps its plain form unless asked.
    const IS_BASELINE: bool = false;
    /// Whether it puts times on a log scale itself.
    const TAKES_LOGS: bool = false;
    /// What its distance takes into account.
    const SIGHT: Sight = Sight::EveryTime;

    /// The kinds of feature it wants.
    fn features(&self) -> &[Kind];

    /// Returns what it learned, with the paper's fixed bound if a parameter asks for that.
    fn learn(&self, lesson: Lesson<'_>) -> (impl Measure + use<Self>, Option<f64>);
}

/// What a [`Learner`] has learned.
pub trait Measure: Send + Sync + 'static {
    /// The distance of a row that shows some value. Missing values count as the others do on
    /// average, so that the distance keeps its size.
    fn distance(&self, row: &[Value]) -> f64;
}

fn shows_any(row: &Row) -> bool {
    row.iter().any(Value::is_seen)
}

/// Has `learner` learn one text.
pub fn fit<L: Learner>(learner: &L, training: Training<'_>, form: Form) -> Box<dyn Fitted> {
    let layout = Layout::new(training, learner.features());
    let rows = training.samples.iter().map(|sample| layout.row(sample));
    let rows: Vec<_> = rows.filter(shows_any).collect();
    let lesson = Lesson {
        rows: &rows,
        layout: &layout,
        training,
        form,
    };
    let learned = (!rows.is_empty()).then(|| learner.learn(lesson));
    Box::new(Learned { layout, learned })
}

impl<L: Learner> Model for L {
    fn fit(&self, training: Training<'_>) -> Box<dyn Fitted> {
        fit(self, training, Form::Plain)
    }

    fn scale(&self) -> Scale {
        Scale::Relative
    }

    fn is_costly(&self) -> bool {
        L::IS_COSTLY
    }
}

struct Learned<M> {
    layout: Layout,
    learned: Option<(M, Option<f64>)>,
}

impl<M: Measure> Fitted for Learned<M> {
    fn distance(&self, sample: &Rhythm) -> f64 {
        let row = self.layout.row(sample);
        let learned = self.learned.as_ref().filter(|_| shows_any(&row));
        // `min` also turns a NaN into the limit.
        learned.map_or(UNMEASURED, |(measure, _)| {
            measure.distance(&row).min(UNMEASURED)
        })
    }

    fn bound(&self) -> Option<f64> {
        self.learned.as_ref()?.1
    }
}
