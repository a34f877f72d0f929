//! Times each published model against its scikit-learn or SciPy counterpart, on one thread:
//! `cargo bench -p kd-rhythm --bench counterparts`. Both get the same synthetic samples, and both are
//! timed in processor time, in turn, so that a busy machine slows neither more than the other.

use std::error::Error;
use std::hint::black_box;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};
use std::time::Duration;

use kd_rhythm::model::{Models, Training};
use kd_rhythm::sample::{Key, Rhythm, Timing};
use kd_rhythm::synthetic::Typist;
use nix::time::ClockId;
use serde_json::json;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/benches/counterparts");
/// Each side repeats its work for this long, and reports the median.
const PATIENCE: Duration = Duration::from_millis(300);
/// A label, the text, the samples to train on and the samples to score.
const CASES: [(&str, &str, usize, u64); 3] = [
    ("new template", "velvet harbor lights", 20, 1),
    ("full template", "velvet harbor lights", 100, 1),
    ("CMU account", ".tie5Roanl", 200, 450),
];

fn median_seconds(work: impl Fn()) -> nix::Result<f64> {
    let now = || ClockId::CLOCK_PROCESS_CPUTIME_ID.now().map(Duration::from);
    let (mut times, end) = (Vec::new(), now()? + PATIENCE);
    while times.len() < 3 || now()? < end {
        let start = now()?;
        work();
        times.push(now()? - start);
    }
    times.sort();
    Ok(times[times.len() / 2].as_secs_f64())
}

fn main() -> Result<(), Box<dyn Error>> {
    // `cargo test --all-targets` runs this too, without the flag.
    if !std::env::args().any(|argument| argument == "--bench") {
        return Ok(());
    }
    let mut python = Command::new(format!("{FOLDER}/python.sh"))
        .arg("serve")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut requests = python.stdin.take().ok_or("no pipe to Python")?;
    let mut replies = BufReader::new(python.stdout.take().ok_or("no pipe from Python")?).lines();

    for (label, text, trained, scored) in CASES {
        let (keys, timing) = (&Key::of(text.as_bytes()), Timing::Releases);
        let mut owner = Typist::stranger(0);
        let train: Vec<_> = (0..trained)
            .map(|_| owner.type_text(keys, timing))
            .collect();
        let test = (1..=scored).map(|seed| Typist::stranger(seed).type_text(keys, timing));
        let test: Vec<Rhythm> = test.collect();
        let samples = &train.iter().collect::<Vec<_>>();
        println!(
            "\n{label}: {} keys, train on {trained}, score {scored}",
            keys.len()
        );
        println!(
            "{:16}  {:>9}  {:>11}  {:>7}",
            "model", "ours, ms", "theirs, ms", "ratio"
        );
        for name in Models::all_names().filter(|&name| name != "likelihood") {
            let seconds = PATIENCE.as_secs_f64();
            let request = json!({"model": name, "train": train, "test": test, "seconds": seconds});
            writeln!(requests, "{request}")?;
            let theirs: f64 = replies.next().ok_or("Python stopped")??.parse()?;

            // The counterparts have no population term.
            let plain = format!("{name}.population = false").parse()?;
            let models = Models::new(&[name], &plain)?;
            let (_, model) = models.iter().next().ok_or("no model")?;
            let ours = median_seconds(|| {
                let fitted = model.fit(black_box(Training {
                    keys,
                    samples,
                    timing,
                }));
                black_box(
                    test.iter()
                        .map(|sample| fitted.distance(sample))
                        .sum::<f64>(),
                );
            })?;
            let (ratio, ours, theirs) = (theirs / ours, 1e3 * ours, 1e3 * theirs);
            println!("{name:16}  {ours:9.3}  {theirs:11.3}  {ratio:6.1}x");
        }
    }
    drop(requests);
    python.wait()?;
    Ok(())
}
