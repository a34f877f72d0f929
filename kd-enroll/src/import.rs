//! `kd-enroll import`.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::fs::File;
use std::io::{self, BufReader};
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use anyhow::{Context as _, Result};
use kd_core::account::Account;
use kd_core::template::{Template, bundle};
use kd_core::time::Stamp;
use serde_json::json;

use crate::context::Context;
use crate::show;

/// Merge exports into this machine's templates
///
/// Spent codes stay spent, counts are kept, the newer timing wins whole, and an old export undoes
/// nothing. Unless every export is intact, nothing is written. Importing twice is harmless.
#[derive(clap::Args)]
pub struct Args {
    /// The exports; - is standard input
    #[arg(value_name = "FILE", default_value = "-")]
    files: Vec<PathBuf>,
    /// Only say what would change
    #[arg(long)]
    dry_run: bool,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

fn read(path: &Path) -> Result<Vec<Template>> {
    Ok(match path == Path::new("-") {
        true => bundle::read(&mut io::stdin().lock())?,
        false => bundle::read(&mut BufReader::new(File::open(path)?))?,
    })
}

pub fn run(args: Args, context: &Context) -> Result<ExitCode> {
    let (store, now) = (context.open_store()?, Stamp::now());
    let mut incoming = BTreeMap::<String, Template>::new();
    for path in &args.files {
        for template in read(path).with_context(|| format!("nothing was imported from {path:?}"))? {
            match incoming.entry(template.header.user.clone()) {
                Entry::Occupied(mut earlier) => _ = earlier.get_mut().merge(&template, now),
                Entry::Vacant(first) => _ = first.insert(template),
            }
        }
    }

    // Every template is read before any is written, so that a fault here changes nothing either.
    let mut changed = Vec::new();
    for (user, theirs) in &incoming {
        store
            .template_path(user)
            .with_context(|| format!("nothing was imported, because of {user:?}"))?;
        let ours = store
            .read(user)
            .context("nothing was imported; to restore a damaged template, delete it first")?;
        if ours.is_none_or(|mut ours| ours.merge(theirs, now)) {
            changed.push(user);
        }
    }
    for (done, &user) in changed.iter().enumerate().filter(|_| !args.dry_run) {
        let merge = || -> Result<()> {
            let mut locked = store.lock(user)?;
            locked.template.merge(&incoming[user], now);
            if locked.template.header.local.uid.is_none() && !locked.template.header.is_blank() {
                locked.template.header.local.uid = Account::resolve(user)?.uid;
            }
            Ok(locked.save()?)
        };
        merge().with_context(|| {
            format!(
                "{done} of {} templates were merged; import again to finish",
                changed.len()
            )
        })?;
    }

    if args.json {
        show::json(
            &json!({ "changed": !changed.is_empty(), "users": incoming.len(), "changed_users": changed }),
        )?;
    } else if changed.is_empty() {
        println!("Nothing changed.");
    } else {
        let verb = if args.dry_run {
            "Would change"
        } else {
            "Changed"
        };
        println!("{verb} {} of {} templates.", changed.len(), incoming.len());
    }
    Ok(ExitCode::SUCCESS)
}
