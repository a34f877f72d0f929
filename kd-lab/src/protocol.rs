//! Which samples enroll an account, which are its logins, and who its impostors are.

use std::collections::BTreeMap;

use anyhow::{Result, ensure};
use kd_rhythm::sample::Key;

use super::data::{Sample, Subject};

/// A way to test on recorded typing.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum, serde::Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Protocol {
    /// Whole logins by owners, and a whole day's tries by each impostor
    Logins,
    /// Single tries: enroll, then log in and learn as the module would, with practised impostors in between
    Field,
    /// Killourhy and Maxion's: train on 200 samples, test 200 and five of every other subject
    Cmu,
    /// Prykhodko and Trukhov's comparison of five models on two subjects of the CMU file
    EllipsoidPaper,
}

pub const FIELD_ENROLLMENT: usize = 20;
const CMU_ENROLLMENT: usize = 200;
const CMU_LOGINS: usize = 200;
const CMU_TRIES_PER_IMPOSTOR: usize = 5;
/// The samples that one impostor has for a day's tries.
const PATIENCE: usize = 35;

/// One account's part in a protocol.
#[derive(Clone)]
pub struct Account<'a> {
    pub name: &'a str,
    /// The keys of each text, the password first.
    pub texts: &'a [Vec<Key>],
    pub enrollment: &'a [Sample],
    pub logins: &'a [Sample],
    /// In time order. Never empty.
    pub impostors: Vec<&'a Sample>,
    /// For each of those, a number that stands for its typist.
    pub typists: Vec<usize>,
    /// Whether they are other owners' logins, since the file has no impostor rows.
    pub are_lent: bool,
}

impl<'a> Account<'a> {
    /// The samples of each impostor of the `logins` protocol, in time order.
    pub fn patient_impostors(&self) -> Vec<Vec<&'a Sample>> {
        let by_typist = self.by_typist();
        let runs = by_typist.values().flat_map(|samples| {
            let unused = samples.len().saturating_sub(PATIENCE);
            samples[if self.are_lent { unused } else { 0 }..].chunks(PATIENCE)
        });
        runs.map(<[_]>::to_vec).collect()
    }

    /// The same impostors, with their earlier samples too for when those run out.
    pub fn patient_impostors_for_a_week(&self) -> Vec<Vec<&'a Sample>> {
        let mut impostors = self.patient_impostors();
        if self.are_lent {
            for (samples, all) in impostors.iter_mut().zip(self.by_typist().into_values()) {
                samples.extend(all.into_iter().rev().skip(PATIENCE));
            }
        }
        impostors
    }

    fn by_typist(&self) -> BTreeMap<usize, Vec<&'a Sample>> {
        let mut by_typist: BTreeMap<_, Vec<_>> = BTreeMap::new();
        for (&typist, &sample) in self.typists.iter().zip(&self.impostors) {
            by_typist.entry(typist).or_default().push(sample);
        }
        by_typist
    }

    /// Each login, with the impostors who meet the template as that login finds it.
    pub fn turns(&self) -> impl Iterator<Item = (&'a Sample, &[&'a Sample])> {
        let start = |turn: usize| turn * self.impostors.len() / self.logins.len();
        let logins = self.logins.iter().enumerate();
        logins.map(move |(turn, login)| (login, &self.impostors[start(turn)..start(turn + 1)]))
    }
}

/// A protocol applied to a file.
pub struct Plan<'a> {
    subjects: &'a [Subject],
    pub protocol: Protocol,
    /// Samples per enrollment.
    pub enroll: usize,
    /// The subjects that have both logins and impostors, by index.
    owners: Vec<usize>,
    /// In a file without impostor rows: what each subject lends to the others, in time order.
    lent: Vec<(usize, &'a Sample)>,
}

impl<'a> Plan<'a> {
    /// Fails if no account can be tested.
    pub fn new(subjects: &'a [Subject], protocol: Protocol, enroll: Option<usize>) -> Result<Self> {
        let is_cmu = protocol == Protocol::Cmu;
        let enroll = enroll.unwrap_or(if is_cmu {
            CMU_ENROLLMENT
        } else {
            FIELD_ENROLLMENT
        });
        let most = subjects.iter().map(|s| s.own.len()).max().unwrap_or(0);
        ensure!(
            most > 0,
            "no row has its subject as its typist, so no account has an owner"
        );
        ensure!(
            most > enroll,
            "no owner has more than {most} samples, which leaves no login after enrolling on \
             {enroll}; lower --enroll"
        );

        let borrows = subjects.iter().all(|subject| subject.impostors.is_empty());
        let lends = |subject: &'a Subject| match subject.own.as_slice() {
            _ if !borrows => &[],
            own if is_cmu => &own[..own.len().min(CMU_TRIES_PER_IMPOSTOR)],
            own => own.get(enroll..).unwrap_or_default(),
        };
        let mut lent = Vec::new();
        for (lender, samples) in subjects.iter().map(lends).enumerate() {
            let time = |index| index as f64 / samples.len() as f64;
            let samples = samples.iter().enumerate();
            lent.extend(samples.map(|(index, sample)| (time(index), lender, sample)));
        }
        lent.sort_by(|a, b| a.0.total_cmp(&b.0));

        let testable = |&owner: &usize| {
            let subject = &subjects[owner];
            let impersonates = |(index, other): (usize, &'a Subject)| {
                index != owner && !lends(other).is_empty() && subject.shares_texts(other)
            };
            subject.own.len() > enroll
                && (!subject.impostors.is_empty()
                    || borrows && subjects.iter().enumerate().any(impersonates))
        };
        let owners: Vec<_> = (0..subjects.len()).filter(testable).collect();
        ensure!(
            !owners.is_empty(),
            "no account has both logins and impostors; add rows whose typist is not the subject, \
             or a second subject who types the same texts"
        );
        Ok(Self {
            subjects,
            protocol,
            enroll,
            owners,
            lent: lent
                .into_iter()
                .map(|(_, by, sample)| (by, sample))
                .collect(),
        })
    }

    /// The number of accounts to test.
    pub fn account_count(&self) -> usize {
        self.owners.len()
    }

    /// `account` less one of its impostors, with all that this typist typed. Where they are other
    /// owners it is the next one, so that each is taken once.
    pub fn without_one_typist(&self, account: &Account<'a>) -> (Account<'a>, Vec<Sample>) {
        let owner = self.subjects.iter().position(|it| it.name == account.name);
        let typists = account.typists.iter().copied();
        let taken = typists.clone().min_by_key(|&it| (Some(it) <= owner, it));
        let (theirs, others): (Vec<_>, Vec<_>) = typists
            .zip(account.impostors.iter().copied())
            .partition(|&(typist, _)| Some(typist) == taken);
        let samples = match taken {
            Some(lender) if account.are_lent => self.subjects[lender].own.clone(),
            _ => theirs.into_iter().map(|(_, it)| it.clone()).collect(),
        };
        let mut account = account.clone();
        (account.typists, account.impostors) = others.into_iter().unzip();
        (account, samples)
    }

    /// One of the accounts. Each is built on demand, since all together can be very large.
    pub fn account(&self, index: usize) -> Account<'a> {
        let owner = self.owners[index];
        let subject = &self.subjects[owner];
        let (enrollment, mut logins) = subject.own.split_at(self.enroll);
        if self.protocol == Protocol::Cmu {
            logins = &logins[logins.len().saturating_sub(CMU_LOGINS)..];
        }
        let mut impostors: Vec<_> = subject.impostors.iter().collect();
        let mut typists = subject.typists.clone();
        if impostors.is_empty() {
            let others = self.subjects.iter();
            let alike: Vec<_> = others.map(|other| subject.shares_texts(other)).collect();
            let usable = self
                .lent
                .iter()
                .filter(|&&(by, _)| by != owner && alike[by]);
            (typists, impostors) = usable.copied().unzip();
        }
        Account {
            name: &subject.name,
            texts: &subject.texts,
            enrollment,
            logins,
            impostors,
            typists,
            are_lent: subject.impostors.is_empty(),
        }
    }
}
