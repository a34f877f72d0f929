//! Texts that have been typed, and the samples that they open.

use std::rc::Rc;

use rand::{RngExt, SeedableRng};
use rand_pcg::Pcg64Mcg;

use crate::config::Config;
use crate::console::Channel;
use crate::habits::{FIRST_VERDICT, Habit, Habits, Round, Shelf, Voucher};
use crate::hash::{Derived, TextHash, TextId, Workspace};
use crate::model::Models;
use crate::record::{Enrollment, Event, Latest, Mark, Record, Shelves, Who};
use crate::sample::{Correction, Key, Rhythm};
use crate::scoring::{Deviations, Evidence, Memory};
use crate::seal::{CODE_WORD_ROOM, PASSWORD_ROOM, SealError, SealKey, Sealed};
use crate::secret::Secret;

/// Once a text has this many samples, one more says little about its strength.
const SETTLED: usize = 20;
/// A settled template's strength is estimated again after this long.
const STRENGTH_LASTS: std::time::Duration = std::time::Duration::from_secs(3600);

/// A text with its hash and its key.
pub struct Text {
    /// As it was typed.
    pub secret: Secret,
    /// Its genetic hash.
    pub hash: TextHash,
    /// What seals its samples.
    pub key: SealKey,
}

impl Text {
    /// Hashes `secret` so that it can be compared with `known`. Texts that are made this way share
    /// a salt, so however many there are, that takes one hash.
    pub fn among(
        secret: &Secret,
        known: &[&TextHash],
        workspace: &mut Workspace,
    ) -> Result<Self, SealError> {
        let mut derived = Vec::<Derived>::new();
        for hash in known {
            if !derived.iter().any(|made| made.hash.has_salt_of(hash)) {
                derived.push(hash.derive(secret, workspace)?);
            }
        }
        let is_it = |hash: &&TextHash| derived.iter().position(|made| made.hash == **hash);
        let Derived { hash, key, .. } = match known.iter().find_map(is_it) {
            _ if derived.is_empty() => TextHash::create(secret)?,
            found => derived.swap_remove(found.unwrap_or(0)),
        };
        Ok(Self {
            secret: secret.clone(),
            hash,
            key: SealKey::new(&key),
        })
    }

    /// A password, right or wrong, for the account of `record`.
    pub fn password(
        secret: &Secret,
        record: &Record,
        workspace: &mut Workspace,
    ) -> Result<Self, SealError> {
        let first = first_salt("password salt", record);
        Self::among_or(secret, record.passwords.hashes(), &first, workspace)
    }

    /// A code word, right or wrong, for the account of `record`.
    pub fn code_word(
        secret: &Secret,
        record: &Record,
        workspace: &mut Workspace,
    ) -> Result<Self, SealError> {
        let hashes = record
            .enrollments()
            .filter_map(|(_, enrollment)| enrollment.code_word.as_ref());
        let first = first_salt("code word salt", record);
        Self::among_or(secret, hashes.collect(), &first, workspace)
    }

    fn among_or<'a>(
        secret: &Secret,
        mut known: Vec<&'a TextHash>,
        first: &'a Option<TextHash>,
        workspace: &mut Workspace,
    ) -> Result<Self, SealError> {
        if known.is_empty() {
            known.extend(first);
        }
        Self::among(secret, &known, workspace)
    }

    /// The enrollments whose code word this is, each person's oldest first.
    pub fn owners(&self, record: &Record) -> Vec<Who> {
        let is_theirs = |(_, enrollment): &(Who, &Enrollment)| {
            enrollment.code_word.as_ref() == Some(&self.hash)
        };
        record
            .enrollments()
            .filter(is_theirs)
            .map(|(who, _)| who)
            .collect()
    }

    fn habit(&self, shelf: Option<&Shelf<Sealed>>) -> Habit {
        Habit {
            shelf: shelf
                .map(|shelf| self.key.open_shelf(shelf))
                .unwrap_or_default(),
            ..Habit::new(Key::of(&self.secret))
        }
    }
}

/// The salt of an account's first text of a kind. People who take up their invitations at the same
/// time must agree on it, so it follows from the oldest one's code, which was drawn at random.
fn first_salt(purpose: &str, record: &Record) -> Option<TextHash> {
    let invitations = record.people.values().map(|person| &person.invitation);
    let dated = invitations.filter_map(|it| Some((it.at, it.value.as_ref()?.code.hash())));
    Some(TextHash::salted(purpose, dated.min()?.1.as_bytes()))
}

/// How the texts of one round were typed.
#[derive(Clone, Default)]
pub struct Typed {
    /// `None` where it may be pasted.
    pub password: Option<Rhythm>,
    /// `None` if only the password was asked for.
    pub code_word: Option<Rhythm>,
    /// The challenge, if there was one.
    pub correction: Option<Correction>,
}

/// One enrollment, as far as a password and a code word open it.
pub struct Opened {
    /// Whose it is.
    pub who: Who,
    /// The password.
    pub password: Rc<Text>,
    /// `None` if only the password was asked for.
    pub code_word: Option<Rc<Text>>,
    /// The enrollment as it then stood, less its samples.
    outline: Enrollment,
    habits: Habits,
}

impl Opened {
    /// Opens what it can of `enrollment`.
    pub fn new(
        who: Who,
        enrollment: &Enrollment,
        password: Rc<Text>,
        code_word: Option<Rc<Text>>,
        models: &Models,
    ) -> Self {
        let shelves = &enrollment.shelves;
        let first = (!enrollment.code_word_only)
            .then(|| password.habit(shelves.passwords.get(&password.hash.id())));
        let second = code_word
            .as_ref()
            .map(|text| text.habit(Some(&shelves.code_word)));
        Self {
            habits: Habits::new(
                models,
                first
                    .into_iter()
                    .chain([second.unwrap_or_default()])
                    .collect(),
            ),
            outline: Enrollment {
                shelves: Shelves::default(),
                ..enrollment.clone()
            },
            who,
            password,
            code_word,
        }
    }

    /// Whether the password's rhythm is left out.
    pub fn is_code_word_only(&self) -> bool {
        self.outline.code_word_only
    }

    fn round<'a>(&self, typed: &'a Typed) -> Round<'a> {
        let rhythms = [typed.password.as_ref(), typed.code_word.as_ref()];
        Round {
            rhythms: rhythms[usize::from(self.outline.code_word_only)..].into(),
            correction: typed.correction.as_ref(),
        }
    }

    /// Weighs a round. The first call does the heavy work.
    pub fn weigh(&self, typed: &Typed) -> Option<Evidence> {
        let is_whole = self.outline.code_word_only || typed.password.is_some();
        (self.outline.can_judge() && is_whole).then(|| self.habits.weigh(&self.round(typed)))?
    }

    /// How far each time of the password and of the code word lies from the owner's usual one.
    pub fn deviations(&self, typed: &Typed) -> [Option<Deviations>; 2] {
        let rhythm = self.weigh(typed).unwrap_or_default().rhythm;
        let mut texts = self.habits.deviations(&self.round(typed), rhythm);
        let code_word = texts.pop().flatten();
        [texts.pop().flatten(), code_word]
    }

    /// Seals what is to be kept of `rounds`. This is slow work, for before any lock is taken.
    pub fn learn(
        &self,
        rounds: &[(&Typed, Channel)],
        voucher: Voucher,
        config: &Config,
        mark: Mark,
    ) -> Result<Event, SealError> {
        let typed: Vec<_> = rounds.iter().map(|(typed, _)| self.round(typed)).collect();
        let lessons = self.habits.lessons(&typed, voucher, mark.nonce, mark.at);
        let mut shelves = Shelves::default();
        for lesson in &lessons {
            let is_password = lesson.text == 0 && !self.outline.code_word_only;
            let (text, room, shelf) = match &self.code_word {
                Some(code_word) if !is_password => {
                    (code_word, CODE_WORD_ROOM, &mut shelves.code_word)
                }
                _ => (
                    &self.password,
                    PASSWORD_ROOM,
                    shelves
                        .passwords
                        .entry(self.password.hash.id())
                        .or_default(),
                ),
            };
            shelf.extend([(lesson.label, text.key.seal_sample(&lesson.sample, room)?)]);
        }
        let mut strength = Latest::default();
        if self.code_word.is_some() && self.is_strength_stale(mark) {
            let mut habits = self.habits.clone();
            habits.learn(lessons);
            strength = self
                .outline
                .strength
                .next(habits.strength(config.strictness), mark.at);
        }
        Ok(Event::Learned {
            who: self.who.clone(),
            shelves,
            channels: rounds.iter().map(|&(_, channel)| channel).collect(),
            strength,
        })
    }

    fn is_strength_stale(&self, now: Mark) -> bool {
        let Enrollment {
            samples,
            samples_with_holds,
            password_samples,
            strength,
            code_word_only,
            ..
        } = &self.outline;
        let of_password = password_samples.get(&self.password.hash.id());
        *samples < SETTLED
            || (1..SETTLED).contains(samples_with_holds)
            || !code_word_only && of_password.is_none_or(|&samples| samples < SETTLED)
            || now.at.since(strength.at) > STRENGTH_LASTS
    }
}

/// Does the work that opening and weighing `text` would take if it were the text `stored` of
/// `enrollment`, or with `None` its code word. Then the time does not tell that it is another.
pub(crate) fn weigh_decoy(
    text: &Text,
    rhythm: &Rhythm,
    enrollment: &Enrollment,
    stored: Option<TextId>,
    models: &Models,
) {
    let shelves = &enrollment.shelves;
    let shelf = stored.map_or(Some(&shelves.code_word), |id| shelves.passwords.get(&id));
    let samples = shelf.map_or(0, |shelf| shelf.count(None, Default::default()));
    if samples < FIRST_VERDICT {
        return;
    }
    let (mut rng, mut next) = (Pcg64Mcg::seed_from_u64(0), rhythm.clone());
    let made_up = (0..samples.min(Memory::WINDOW)).map(|_| {
        for time in next.intervals.iter_mut().chain(&mut next.holds).flatten() {
            *time = 0.5 * *time + rng.random_range(0.02..0.12);
        }
        [next.clone()]
    });
    let made_up: Vec<_> = made_up.collect();
    let mut habits = Habits::new(models, vec![text.habit(shelf)]);
    habits.enroll(
        &made_up
            .iter()
            .map(|sample| Round::of(sample))
            .collect::<Vec<_>>(),
        Default::default(),
    );
    std::hint::black_box(habits.weigh(&Round::of(std::slice::from_ref(rhythm))));
}
