//! The results, as a table or as JSON.

use serde_json::{Value, json};

use super::metrics::{Rate, Summary};
use super::protocol::Plan;
use super::trial::Setup;

/// The name of a model, or of a fusion as `--model` takes it.
pub fn model_name(setup: &Setup) -> String {
    let names: Vec<_> = setup.models.iter().map(|(name, _)| name).collect();
    names.join(",")
}

pub fn json(plan: &Plan<'_>, setup: &Setup, summary: &Summary) -> Value {
    json!({
        "model": model_name(setup),
        "protocol": plan.protocol,
        "enroll": plan.enroll,
        "learns": setup.learns,
        "strictness": setup.strictness,
        "accounts": summary.accounts,
        "genuine": summary.frr.tries,
        "impostor": summary.far.tries,
        "eer_mean": summary.eer_mean,
        "eer_pooled": summary.eer_pooled,
        "frr": summary.frr.share(),
        "frr_interval": summary.frr.interval(),
        "far": summary.far.share(),
        "far_interval": summary.far.interval(),
    })
}

/// A rate with its interval, in percent.
pub fn percent(rate: Rate) -> String {
    let [low, high] = rate.interval().map(|end| 100.0 * end);
    format!("{:5.1}% ({low:.1}-{high:.1})", 100.0 * rate.share())
}

/// One line per setup. They differ only in their models.
pub fn table(plan: &Plan<'_>, results: &[(&Setup, Summary)]) -> String {
    let Some((setup, summary)) = results.first() else {
        return String::new();
    };
    let names = results.iter().map(|(setup, _)| model_name(setup).len());
    let width = names.fold("model".len(), usize::max);
    let line = |[model, mean, pooled, frr, far]: [&str; 5]| {
        format!("{model:width$}  {mean:>8}  {pooled:>10}  {frr:19}  {far}\n")
    };
    let mut table = format!(
        "{} accounts enrolled on {} samples, {}\n{} attempts by owners, {} by impostors\n\n",
        summary.accounts,
        plan.enroll,
        if setup.learns { "learning" } else { "frozen" },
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
