//! The studies of how a template follows its owner: through drift, to another keyboard, and to a
//! wholly new rhythm.

mod figures;

use anyhow::{Result, ensure};
use indicatif::ProgressBar;
use kd_core::config::StepUp;
use kd_rhythm::habits::{RhythmId, UNUSED_FOR};
use kd_rhythm::population::Kind;
use kd_rhythm::sample::Timing;
use kd_rhythm::scoring;
use kd_rhythm::time::DAY;

pub use figures::Cases;
use figures::Figures;

use super::Study;
use crate::alter;
use crate::data::Sample;
use crate::logins::{self, Login, State};
use crate::protocol::{Account, Plan};
use crate::trial::{self, Setup};

/// What another keyboard adds to each hold, in seconds: the median in the data of Sun, Ceker and
/// Upadhyaya (2016).
const HOLD_SHIFT: f32 = 0.019;
/// The logins that an owner makes in one way before changing to the other.
const RUN: usize = 10;
/// The step-ups that another keyboard may cost.
const GRANTED: usize = 3;

/// What an owner turns to when the rhythm does not admit them.
#[derive(Clone, Copy)]
enum Factor {
    /// After the rounds of one call.
    Authenticator,
    /// Once the rhythm has closed, as in the `logins` protocol.
    RecoveryCode,
}

impl Factor {
    const ALL: [Self; 2] = [Self::Authenticator, Self::RecoveryCode];

    fn case(self, name: &str) -> String {
        match self {
            Self::Authenticator => format!("authenticator: {name}"),
            Self::RecoveryCode => format!("recovery codes: {name}"),
        }
    }
}

/// An owner who is logging in.
#[derive(Clone)]
struct Owner {
    state: State,
    factor: Factor,
    learns: bool,
}

impl Owner {
    fn new(state: State, factor: Factor, setup: &Setup) -> Self {
        Self {
            state,
            factor,
            learns: setup.learns,
        }
    }

    /// Logs in `most` times, or until `samples` are spent.
    fn log_in(&mut self, samples: &mut &[Sample], most: usize) -> Vec<Login> {
        // The site's own factor is asked at the same point as an authenticator, and needs no seed.
        if let Factor::Authenticator = self.factor {
            self.state.guard.policy.step_up = StepUp::Stack;
        }
        let next = || {
            let login = self.state.log_in(samples, self.learns)?;
            *samples = &samples[login.rounds..];
            Some(login)
        };
        let logins = std::iter::from_fn(next).take(most).collect();
        self.state.guard.policy.step_up = StepUp::None;
        logins
    }

    fn rhythms(&self) -> Vec<RhythmId> {
        self.state.template.habits.rhythms().collect()
    }

    /// Of `logins`, which have left the owner where they are.
    fn figures(&self, logins: &[Login]) -> Figures {
        Figures::of(logins, self.rhythms().len() > 1)
    }
}

/// Runs `study` on every account. `None` if it is not one of these.
pub fn run(
    study: Study,
    plan: &Plan<'_>,
    setup: &Setup,
    progress: &ProgressBar,
) -> Result<Option<Cases>> {
    let of_account = match study {
        Study::Fallbacks => fallbacks,
        Study::Keyboard => keyboard,
        Study::NewRhythm => new_rhythm,
        _ => return Ok(None),
    };
    let mut cases = Cases::default();
    let trial = |account: &Account<'_>| of_account(plan, account, setup);
    trial::each_account(plan, progress, trial, |_, found| {
        cases.merge(found);
        Ok(())
    })?;
    ensure!(
        study != Study::Keyboard || !cases.is_empty(),
        "the keyboard study shifts holds, so it needs a file with releases and --timing full"
    );
    Ok(Some(cases))
}

/// The recorded logins, with each factor.
fn fallbacks(_: &Plan<'_>, account: &Account<'_>, setup: &Setup) -> Cases {
    let mut cases = Cases::default();
    for factor in Factor::ALL {
        let mut owner = Owner::new(State::enroll(account, setup), factor, setup);
        let logins = owner.log_in(&mut &*account.logins, usize::MAX);
        cases.add(factor.case("as recorded"), owner.figures(&logins));
    }
    cases
}

/// Alternate runs of logins, starting with the first, have longer holds.
fn keyboard(_: &Plan<'_>, account: &Account<'_>, setup: &Setup) -> Cases {
    let mut cases = Cases::default();
    let has_holds = |sample: &Sample| scoring::timing(sample) == Timing::Releases;
    if !account.logins.iter().any(has_holds) {
        return cases;
    }
    let shift = |kind, _, time| time + HOLD_SHIFT * f32::from(kind == Kind::Hold);
    let shifted = |sample: &Sample| alter::each_text(sample, |text| alter::retimed(text, shift));
    let shifted: Vec<_> = account.logins.iter().map(shifted).collect();

    for factor in Factor::ALL {
        for (name, other) in [("as recorded", account.logins), ("shifted", &shifted)] {
            let mut owner = Owner::new(State::enroll(account, setup), factor, setup);
            let (mut logins, mut spent) = (Vec::new(), 0);
            for samples in [other, account.logins].into_iter().cycle() {
                let mut left = &samples[spent..];
                let run = owner.log_in(&mut left, RUN);
                spent = samples.len() - left.len();
                logins.extend(&run);
                if run.len() < RUN {
                    break;
                }
            }
            cases.add(factor.case(name), owner.figures(&logins));

            let mut step_ups = 0;
            logins.retain(|login: &Login| {
                step_ups += usize::from(login.is_fallback);
                !login.is_fallback || step_ups > GRANTED
            });
            let name = format!("{name}, less three step-ups");
            cases.add(factor.case(&name), owner.figures(&logins));
        }
    }
    cases
}

/// From the owner's middle login, another typist's samples are theirs for two runs. Then they go
/// back to their own for good.
fn new_rhythm(plan: &Plan<'_>, account: &Account<'_>, setup: &Setup) -> Cases {
    let (account, borrowed) = plan.without_one_typist(account);
    let (logins, middle) = logins::owner(&account, setup);
    let before = logins[..logins.len() / 2].iter();
    let own = &account.logins[before.map(|login| login.rounds).sum()..];
    let impostors = account.patient_impostors();

    let mut cases = Cases::default();
    for factor in Factor::ALL {
        let mut owner = Owner::new(middle.clone(), factor, setup);
        let old = owner.rhythms();
        let mut add = |name, owner: &Owner, logins: &[Login], target: Option<&Owner>| {
            let has_new = owner.rhythms().iter().any(|rhythm| !old.contains(rhythm));
            let mut figures = Figures::of(logins, has_new);
            if let (Some(target), Factor::Authenticator) = (target, factor) {
                let mut state = target.state.clone();
                for samples in &impostors {
                    figures.count_impostor(state.is_broken_by(samples, DAY));
                }
            }
            cases.add(factor.case(name), figures);
        };
        let mut unchanged = owner.clone();
        let logins = unchanged.log_in(&mut &*own, RUN);
        add("own rhythm only", &unchanged, &logins, Some(&owner));

        let logins = owner.log_in(&mut &borrowed[..], 2 * RUN);
        let admitted = logins.iter().position(|login| !login.is_fallback);
        let first = &logins[..admitted.map_or(logins.len(), |place| place + 1)];
        add("until the new one admits", &owner, first, None);
        add("the new rhythm", &owner, &logins, Some(&owner));

        // Impostors meet the old rhythm as near to the middle login as can be.
        let mut own = own;
        let mut logins = owner.log_in(&mut own, 1);
        let returned = owner.clone();
        logins.extend(owner.log_in(&mut own, RUN - 1));
        add("the old one again", &owner, &logins, Some(&returned));

        owner.state.now = owner.state.now.plus(UNUSED_FOR);
        let logins = owner.log_in(&mut own, usize::MAX);
        if !logins.is_empty() {
            add("90 days later", &owner, &logins, None);
        }
    }
    cases
}
