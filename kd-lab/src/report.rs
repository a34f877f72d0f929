//! The results, as a table or as JSON.

use serde_json::{Value, json};

use super::logins::Totals;
use super::metrics::{Rate, Summary};
use super::protocol::Plan;
use super::trial::Setup;

/// The name of a model, or of a fusion as `--model` takes it.
pub fn model_name(setup: &Setup) -> String {
    let names: Vec<_> = setup.models.iter().map(|(name, _)| name).collect();
    names.join(",")
}

/// What was run, with the figures in `found`.
fn object(plan: &Plan<'_>, setup: &Setup, found: Value) -> Value {
    let mut object = json!({
        "model": model_name(setup),
        "protocol": plan.protocol,
        "enroll": plan.enroll,
        "learns": setup.learns,
        "strictness": setup.strictness,
    });
    if let (Value::Object(object), Value::Object(found)) = (&mut object, found) {
        object.extend(found);
    }
    object
}

pub fn json(plan: &Plan<'_>, setup: &Setup, summary: &Summary) -> Value {
    let found = json!({
        "accounts": summary.accounts,
        "genuine": summary.frr.tries,
        "impostor": summary.far.tries,
        "eer_mean": summary.eer_mean,
        "eer_pooled": summary.eer_pooled,
        "frr": summary.frr.share(),
        "frr_interval": summary.frr.interval(),
        "far": summary.far.share(),
        "far_interval": summary.far.interval(),
    });
    object(plan, setup, found)
}

pub fn logins_json(plan: &Plan<'_>, setup: &Setup, totals: &Totals) -> Value {
    let found = json!({
        "accounts": totals.accounts,
        "logins": totals.fallback.tries,
        "impostors": totals.break_in.tries,
        "first_round": totals.first_round.share(),
        "rounds": totals.rounds(),
        "fallback": totals.fallback.share(),
        "fallback_interval": totals.fallback.interval(),
        "break_in": totals.break_in.share(),
        "break_in_interval": totals.break_in.interval(),
    });
    object(plan, setup, found)
}

/// A rate with its interval, in percent.
pub fn percent(rate: Rate) -> String {
    let [low, high] = rate.interval().map(|end| 100.0 * end);
    format!("{:5.1}% ({low:.1}-{high:.1})", 100.0 * rate.share())
}

fn name_width<T>(results: &[(&Setup, T)]) -> usize {
    let names = results.iter().map(|(setup, _)| model_name(setup).len());
    names.fold("model".len(), usize::max)
}

fn heading(plan: &Plan<'_>, setup: &Setup) -> String {
    let (accounts, samples) = (plan.account_count(), plan.enroll);
    let state = if setup.learns { "learning" } else { "frozen" };
    format!("{accounts} accounts enrolled on {samples} samples, {state}")
}

/// One line per setup. They differ only in their models.
pub fn table(plan: &Plan<'_>, results: &[(&Setup, Summary)]) -> String {
    let Some((setup, summary)) = results.first() else {
        return String::new();
    };
    let width = name_width(results);
    let line = |[model, mean, pooled, frr, far]: [&str; 5]| {
        format!("{model:width$}  {mean:>8}  {pooled:>10}  {frr:19}  {far}\n")
    };
    let mut table = format!(
        "{}\n{} attempts by owners, {} by impostors\n\n",
        heading(plan, setup),
        summary.frr.tries,
        summary.far.tries,
    );
    table += &line([
        "model",
        "mean EER",
        "pooled EER",
        "owners refused",
        "impostors accepted",
    ]);
    for (setup, summary) in results {
        table += &line([
            &model_name(setup),
            &format!("{:.2}%", 100.0 * summary.eer_mean),
            &format!("{:.2}%", 100.0 * summary.eer_pooled),
            &percent(summary.frr),
            &percent(summary.far),
        ]);
    }
    let strictness = setup.strictness;
    table + &format!("\nRefused and accepted are at \"{strictness}\", with 95% Wilson intervals.\n")
}

/// The headings of [`logins_figures`].
pub const LOGINS_HEADINGS: &str = "first round  rounds  fallback  break-in";

/// What the `logins` protocol found, as the columns of one line.
pub fn logins_figures(totals: &Totals) -> String {
    let [first_round, fallback, break_in] =
        [totals.first_round, totals.fallback, totals.break_in].map(|rate| 100.0 * rate.share());
    let [low, high] = totals.break_in.interval().map(|end| 100.0 * end);
    let rounds = totals.rounds();
    format!(
        "{first_round:10.1}%  {rounds:6.2}  {fallback:7.2}%  {break_in:7.2}% ({low:.2}-{high:.2})"
    )
}

/// As [`table`], for the `logins` protocol.
pub fn logins_table(plan: &Plan<'_>, results: &[(&Setup, Totals)]) -> String {
    let Some((setup, totals)) = results.first() else {
        return String::new();
    };
    let width = name_width(results);
    let mut table = format!(
        "{}\n{} impostors, each trying for a day\n\n{:width$}  logins  {LOGINS_HEADINGS}\n",
        heading(plan, setup),
        totals.break_in.tries,
        "model",
    );
    for (setup, totals) in results {
        let (name, logins) = (model_name(setup), totals.fallback.tries);
        table += &format!("{name:width$}  {logins:6}  {}\n", logins_figures(totals));
    }
    let strictness = setup.strictness;
    table + &format!("\nThese are at \"{strictness}\", with a 95% Wilson interval.\n")
}
