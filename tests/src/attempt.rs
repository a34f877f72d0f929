//! One person's round, and how it is typed.

use kd_core::console::{Question, Times};
use kd_core::dialogue::ONCE_MORE;
use kd_core::reply::{self, Request};
use kd_core::sample::{Correction, Edit, Key, Rhythm, Stroke, Timing, Typing};

use crate::replay::{CTRL_U, Press, presses};
use crate::{Pty, ROUNDS};

/// The first prompt.
pub const PASSWORD: &str = "Password: ";
/// The second prompt.
pub const CODE_WORD: &str = "Code word: ";
/// The third prompt.
pub const FIX: &str = "Fix the swapped letters: ";

/// How each round of an enrollment is announced.
pub const ROUND: &str = "Round ";

/// Seconds spent reading the challenge. No data set records this, so everyone takes as long.
const REACTION: f32 = 0.7;

/// A text and how it was typed.
#[derive(Clone, Debug)]
pub struct Line {
    /// Without Enter.
    pub text: Vec<u8>,
    /// With Enter.
    pub rhythm: Rhythm,
}

impl Line {
    /// As the models see it.
    pub fn typing(&self) -> Typing {
        Typing {
            keys: Key::of(&self.text),
            rhythm: self.rhythm.clone(),
        }
    }

    /// As a keyboard sends it.
    pub fn presses(&self) -> Vec<Press> {
        presses(0.05, &self.text, &self.rhythm)
    }
}

/// The answers of one round. Given alone, they are typed the same way in every further round.
#[derive(Clone, Debug)]
pub struct Attempt {
    /// The first answer.
    pub password: Line,
    /// The second.
    pub code_word: Line,
    /// The third: the challenge is erased and the code word typed again, which fits any swap.
    pub fix: Line,
}

impl Attempt {
    /// The same rhythm with another password of as many keys.
    #[must_use]
    pub fn with_password(mut self, password: impl AsRef<[u8]>) -> Self {
        self.password.text = password.as_ref().into();
        self
    }

    /// The same rhythm with the password's last character wrong.
    #[must_use]
    pub fn with_wrong_password(mut self) -> Self {
        *self.password.text.last_mut().unwrap() = b'?';
        self
    }

    /// The same rhythm with another code word of as many keys.
    #[must_use]
    pub fn with_code_word(mut self, code_word: impl AsRef<[u8]>) -> Self {
        self.code_word.text = code_word.as_ref().into();
        self.fix.text = code_word.as_ref().into();
        self
    }

    /// The same rhythm with the code word's last character wrong. Such a round is counted, and
    /// has no score to weigh on later ones.
    #[must_use]
    pub fn with_wrong_code_word(self) -> Self {
        let mut wrong = self.code_word.text.clone();
        *wrong.last_mut().unwrap() = b'?';
        self.with_code_word(wrong)
    }

    /// The same attempt with `text` typed into the password, before its key number `at`.
    #[must_use]
    pub fn with_inserted(mut self, at: usize, text: &str) -> Self {
        let Line {
            text: password,
            rhythm,
        } = &mut self.password;
        password.splice(at..at, text.bytes());
        rhythm
            .intervals
            .splice(at..at, text.bytes().map(|_| Some(0.2)));
        if !rhythm.holds.is_empty() {
            rhythm.holds.splice(at..at, text.bytes().map(|_| Some(0.1)));
        }
        self
    }

    /// The same attempt with each interval replaced by `change(index, seconds)`.
    #[must_use]
    pub fn retimed(mut self, change: impl Fn(usize, f32) -> f32) -> Self {
        for line in [&mut self.password, &mut self.code_word, &mut self.fix] {
            for (index, interval) in line.rhythm.intervals.iter_mut().enumerate() {
                *interval = interval.map(|seconds| change(index, seconds));
            }
        }
        self
    }

    /// The same attempt as a channel with `timing` sees it.
    #[must_use]
    pub fn seen_with(mut self, timing: Timing) -> Self {
        if timing == Timing::Presses {
            for line in [&mut self.password, &mut self.code_word, &mut self.fix] {
                line.rhythm.holds.clear();
            }
        }
        self
    }

    /// The same attempt with its times rounded as in a reply of `kd-askpass`.
    #[must_use]
    pub fn rounded(mut self) -> Self {
        for line in [&mut self.password, &mut self.code_word, &mut self.fix] {
            let sent = reply::encode(&line.text, &Times::Text(line.rhythm.clone())).unwrap();
            let Times::Text(rhythm) = reply::decode(&sent, Question::Password).unwrap().times
            else {
                panic!("a reply lost its times");
            };
            line.rhythm = rhythm;
        }
        self
    }

    /// The keys that answer the challenge.
    pub fn fix_presses(&self) -> Vec<Press> {
        let mut keys = vec![(REACTION, CTRL_U.to_vec())];
        keys.extend(presses(0.3, &self.fix.text, &self.fix.rhythm));
        keys
    }

    /// What `kd-askpass` would reply to `prompt`, at once. Any other prompt gets the password.
    pub fn reply(&self, prompt: &str) -> Option<Vec<u8>> {
        let Some(request) = Request::parse(prompt) else {
            return Some(self.password.text.clone());
        };
        let (line, times) = match request.question() {
            Question::Password => (&self.password, Times::Text(self.password.rhythm.clone())),
            Question::Fix(_) => (&self.fix, Times::Correction(self.correction())),
            _ => (&self.code_word, Times::Text(self.code_word.rhythm.clone())),
        };
        Some(reply::encode(&line.text, &times).unwrap().to_vec())
    }

    /// What the keys that answer the challenge amount to.
    pub fn correction(&self) -> Correction {
        let presses = self.fix_presses().into_iter().enumerate();
        let strokes = presses.map(|(index, (interval, key))| Stroke {
            edit: match &key[..] {
                CTRL_U => Edit::Erase,
                b"\r" => Edit::Enter,
                _ => Edit::Insert,
            },
            interval,
            hold: self
                .fix
                .rhythm
                .holds
                .get(index.saturating_sub(1))
                .copied()
                .flatten(),
        });
        Correction {
            strokes: strokes.take(Correction::MAX_STROKES).collect(),
        }
    }
}

/// Replies as `kd-askpass` would, with the next of `rounds` whenever a further round or a round of
/// an enrollment is announced. It hangs up when they run out.
pub fn in_turn(rounds: &[Attempt]) -> impl FnMut(&str) -> Option<Vec<u8>> {
    let mut rest = rounds.iter();
    let mut round = rest.next();
    move |prompt| {
        if prompt.contains(ONCE_MORE) || prompt.contains(ROUND) {
            round = rest.next();
        }
        round?.reply(prompt)
    }
}

impl Pty {
    /// Waits for `prompt` and types `line` at it.
    #[track_caller]
    pub fn type_at(&mut self, prompt: &str, line: &Line) {
        self.expect(prompt);
        self.replay(&line.text, &line.rhythm);
    }

    /// Waits for the challenge and answers it.
    #[track_caller]
    pub fn fix(&mut self, attempt: &Attempt) {
        self.expect(FIX);
        self.play(&attempt.fix_presses());
    }

    /// Answers the prompts that come before `prompt`, and waits for it.
    #[track_caller]
    pub fn type_up_to(&mut self, prompt: &str, attempt: &Attempt) {
        let earlier = [
            (PASSWORD, &attempt.password),
            (CODE_WORD, &attempt.code_word),
        ];
        for (label, line) in earlier.into_iter().take_while(|&(it, _)| it != prompt) {
            self.type_at(label, line);
        }
        self.expect(prompt);
    }

    /// Gives an enrollment its password, and its code word twice.
    #[track_caller]
    pub fn choose_texts(&mut self, password: &[u8], code_word: &[u8]) {
        let answers = [password, code_word, code_word];
        for (prompt, line) in [PASSWORD, CODE_WORD, CODE_WORD].into_iter().zip(answers) {
            self.expect(prompt);
            self.send_line(line);
        }
        self.expect("Round 1 of");
    }

    /// Types rounds of an enrollment, with a challenge wherever one comes, until `end` is shown.
    #[track_caller]
    pub fn type_enrollment(&mut self, rounds: &[Attempt], end: &str) {
        for round in rounds {
            self.type_round(round);
            if self.peek(&[FIX, ROUND, end]) == 0 {
                self.fix(round);
            }
            if self.peek(&[ROUND, end]) == 1 {
                break;
            }
        }
        self.expect(end);
    }

    /// Gives an invitation, then the code word and as many of `rounds` as are asked for.
    #[track_caller]
    pub fn take_up(&mut self, invitation: &str, rounds: &[Attempt]) {
        let Attempt {
            password,
            code_word,
            ..
        } = &rounds[0];
        self.expect(PASSWORD);
        self.send_line([invitation.as_bytes(), b" ", &password.text].concat());
        let mut rounds = rounds.iter();
        loop {
            match self.peek(&[CODE_WORD, ROUND, "$ ", "# "]) {
                0 => {
                    self.expect(CODE_WORD);
                    self.send_line(&code_word.text);
                }
                1 => self.type_round(rounds.next().unwrap()),
                _ => return,
            }
        }
    }

    /// Types the password and the code word.
    #[track_caller]
    pub fn type_round(&mut self, attempt: &Attempt) {
        self.type_at(PASSWORD, &attempt.password);
        self.type_at(CODE_WORD, &attempt.code_word);
    }

    /// Answers the three prompts of a first round. Further rounds are typed as they are asked for,
    /// during the next wait for anything else.
    #[track_caller]
    pub fn log_in(&mut self, attempt: &Attempt) {
        self.log_in_by(&vec![attempt.clone(); ROUNDS]);
    }

    /// The same, with each round typed in its own way.
    #[track_caller]
    pub fn log_in_by(&mut self, rounds: &[Attempt]) {
        self.type_round(&rounds[0]);
        self.fix(&rounds[0]);
        self.further_rounds = rounds[1..].into();
    }
}
