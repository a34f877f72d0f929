//! The `--plot` picture: detection error trade-off (DET) curves, and each model's scores.

use std::ops::Range;

use anyhow::Result;
use plotters::coord::Shift;
use plotters::coord::ranged1d::{KeyPointHint, NoDefaultFormatting, ValueFormatter};
use plotters::prelude::*;
use statrs::distribution::{ContinuousCDF, Normal};

use super::metrics::{Scores, Summary};

const FONT: &str = "sans-serif";
/// The side of the square that holds the curves, in pixels.
const SIDE: u32 = 720;
/// The rates marked on both axes.
const TICKS: [f64; 10] = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.4, 0.6];
const BINS: usize = 50;
const OWNER: RGBColor = RGBColor(0, 114, 178);
const IMPOSTOR: RGBColor = RGBColor(213, 94, 0);
const CURVES: [RGBColor; 11] = [
    BLACK,
    OWNER,
    IMPOSTOR,
    RGBColor(0, 158, 115),
    RGBColor(204, 121, 167),
    RGBColor(230, 159, 0),
    RGBColor(86, 180, 233),
    RGBColor(120, 60, 170),
    RGBColor(150, 190, 40),
    RGBColor(120, 70, 30),
    RGBColor(140, 140, 140),
];

type Area<'a> = DrawingArea<SVGBackend<'a>, Shift>;

/// A DET axis: rates, spaced so that normal scores give a straight line.
struct RateAxis;

impl Ranged for RateAxis {
    type FormatOption = NoDefaultFormatting;
    type ValueType = f64;

    fn map(&self, rate: &f64, (from, to): (i32, i32)) -> i32 {
        let Range { start, end } = self.range();
        let rates = [start, rate.clamp(start, end), end];
        let [start, rate, end] = rates.map(|rate| Normal::standard().inverse_cdf(rate));
        from + (f64::from(to - from) * (rate - start) / (end - start)).round() as i32
    }

    fn key_points<Hint: KeyPointHint>(&self, _: Hint) -> Vec<f64> {
        TICKS.into()
    }

    fn range(&self) -> Range<f64> {
        TICKS[0]..TICKS[TICKS.len() - 1]
    }
}

impl ValueFormatter<f64> for RateAxis {
    fn format(rate: &f64) -> String {
        format!("{}%", (100.0 * rate) as f32)
    }
}

/// What is drawn of one model, which is far less than all its scores.
pub struct Drawing {
    name: String,
    eer: f64,
    curve: Vec<(f64, f64)>,
    /// `(far, frr)` at the threshold in use.
    operating_point: (f64, f64),
    threshold: f32,
    /// The scores that the bins span.
    span: (f32, f32),
    /// The share of the owners' scores in each bin, then the impostors'.
    bins: [[f32; BINS]; 2],
}

impl Drawing {
    pub fn new(name: String, summary: &Summary, scores: &Scores, threshold: f32) -> Self {
        let mut curve: Vec<(f64, f64)> = Vec::new();
        for (far, frr) in scores.error_curve() {
            // Steps under 2% of a rate are too small to see.
            let moved = |&(x, y): &(f64, f64)| far < 0.98 * x || frr > 1.02 * y;
            if curve.last().is_none_or(moved) {
                curve.push((far, frr));
            }
        }
        // Impostors' scores trail far down, so the lowest tenth of them is left off.
        let low = scores.impostor[scores.impostor.len() / 10];
        let low = low
            .min(scores.genuine[scores.genuine.len() / 100])
            .min(threshold);
        let high = scores.genuine[scores.genuine.len() - 1].max(threshold);
        let margin = (high - low).max(1e-3) / BINS as f32;
        let (low, high) = (low - margin, high + margin);
        let bins = [&scores.genuine, &scores.impostor].map(|scores| {
            let below = |edge: usize| {
                let edge = low + (high - low) * edge as f32 / BINS as f32;
                scores.partition_point(|&score| score < edge)
            };
            std::array::from_fn(|bin| (below(bin + 1) - below(bin)) as f32 / scores.len() as f32)
        });
        Self {
            name,
            eer: summary.eer_pooled,
            curve,
            operating_point: (summary.far.share(), summary.frr.share()),
            threshold,
            span: (low, high),
            bins,
        }
    }
}

/// The whole picture as SVG.
pub fn svg(drawings: &[Drawing]) -> Result<String> {
    let mut svg = String::new();
    let columns = drawings.len().isqrt().max(1);
    let size = (SIDE + (280 * columns as u32).max(SIDE), SIDE);
    {
        let root = SVGBackend::with_string(&mut svg, size).into_drawing_area();
        root.fill(&WHITE)?;
        let (left, right) = root.split_horizontally(SIDE);
        draw_curves(&left, drawings)?;
        let right = right.margin(12, 0, 0, 0).titled(
            "Scores of owners (blue) and impostors (orange), and the threshold",
            (FONT, 20),
        )?;
        let panels = right.split_evenly((drawings.len().div_ceil(columns), columns));
        for (panel, drawing) in panels.iter().zip(drawings) {
            draw_scores(panel, drawing)?;
        }
        root.present()?;
    }
    Ok(svg)
}

fn draw_curves(area: &Area<'_>, drawings: &[Drawing]) -> Result<()> {
    let (low, high) = (TICKS[0], TICKS[TICKS.len() - 1]);

    let mut chart = ChartBuilder::on(area)
        .caption("Error trade-off; dots mark the threshold", (FONT, 20))
        .margin(16)
        .x_label_area_size(48)
        .y_label_area_size(64)
        .build_cartesian_2d(RateAxis, RateAxis)?;
    chart
        .configure_mesh()
        .label_style((FONT, 16))
        .x_desc("Impostors accepted")
        .y_desc("Owners refused")
        .draw()?;
    chart.draw_series(LineSeries::new([(low, low), (high, high)], BLACK.mix(0.2)))?;

    for (drawing, colour) in drawings.iter().zip(CURVES.iter().cycle()) {
        let line = colour.stroke_width(2);
        let inside = |&(x, y): &(f64, f64)| x.min(y) > low && x.max(y) < high;
        chart
            .draw_series(LineSeries::new(
                drawing.curve.iter().copied().filter(inside),
                line,
            ))?
            .label(format!(
                "{} (EER {:.1}%)",
                drawing.name,
                100.0 * drawing.eer
            ))
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], line));
        let dot = Circle::new(drawing.operating_point, 5, colour.filled());
        chart.draw_series([dot])?;
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::LowerLeft)
        .label_font((FONT, 15))
        .background_style(WHITE.mix(0.85))
        .border_style(BLACK.mix(0.3))
        .draw()?;
    Ok(())
}

fn draw_scores(area: &Area<'_>, drawing: &Drawing) -> Result<()> {
    let (low, high) = drawing.span;
    let top = 1.05 * drawing.bins.iter().flatten().copied().fold(0.01, f32::max);
    let mut chart = ChartBuilder::on(area)
        .caption(&drawing.name, (FONT, 16))
        .margin(10)
        .x_label_area_size(24)
        .y_label_area_size(36)
        .build_cartesian_2d(low..high, 0.0..top)?;
    chart
        .configure_mesh()
        .disable_mesh()
        .label_style((FONT, 14))
        .x_labels(6)
        .y_labels(4)
        .y_label_formatter(&|share| format!("{:.0}%", 100.0 * share))
        .draw()?;
    let edge = |bin: usize| low + (high - low) * bin as f32 / BINS as f32;
    for (bins, colour) in drawing.bins.iter().zip([OWNER, IMPOSTOR]) {
        let each = bins.iter().enumerate();
        let steps = each.flat_map(|(bin, &share)| [(edge(bin), share), (edge(bin + 1), share)]);
        chart.draw_series(AreaSeries::new(steps, 0.0, colour.mix(0.35)).border_style(colour))?;
    }
    let threshold = [0.0, top].map(|y| (drawing.threshold, y));
    chart.draw_series(LineSeries::new(threshold, BLACK))?;
    Ok(())
}
