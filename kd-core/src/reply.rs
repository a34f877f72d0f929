//! The module and `kd-askpass` talk through a prompt and its reply, which ssh or sudo carries.
//!
//! ```text
//! prompt   [notice, newline]  [sudo's prompt]  "[kd1] "  label  [the challenge in base64]
//! reply    DEL  "kd1"  DEL  text  DEL  times  DEL
//! ```
//!
//! A space at the end of the notice says that the code word is sure to follow this password.
//!
//! No line editor lets DEL through, so a typed password is never taken for a reply. Each key has
//! three base-94 digits for the interval before it and its hold; a stroke of a correction has a
//! letter first. The text comes before the times so that a long recovery line survives being cut.

use data_encoding::BASE64URL_NOPAD;
use zeroize::Zeroizing;

use crate::console::{Answer, Channel, Question, Times, Unanswered};
use crate::record::{looks_like_code, starts_with_code};
use crate::sample::{Correction, Edit, Key, Rhythm, Stroke};
use crate::scoring;
use crate::secret::Secret;

/// ssh cuts a reply to this many bytes.
pub const MAX_REPLY: usize = 1023;
/// sudo refuses a longer reply, and does not say why.
const MAX_SUDO_REPLY: usize = 511;

/// Goes before the first prompt, for those who see the marker. `kd-askpass` hides both.
pub const INTRODUCTION: &str =
    "This account checks how you type. The tag [kd1] is for kd-askpass; ignore it.";

const MARKER: &str = "[kd1] ";
const MAGIC: &[u8] = b"\x7fkd";
const VERSION: &[u8] = b"1";
const SEPARATOR: u8 = 0x7f;

const EDITS: [(Edit, u8); 4] = [
    (Edit::Insert, b'i'),
    (Edit::Erase, b'x'),
    (Edit::Move, b'm'),
    (Edit::Enter, b'e'),
];

/// The printable ASCII characters from `!` are the digits.
const BASE: u32 = 94;
/// The codes of one time. Two fit in three digits; 0 is a time that was not seen.
const CODES: u32 = 911;
/// A time of `t` seconds has the code `1 + SCALE ln(1 + t / KNEE)`. That is steps of 1 ms at 80 ms
/// and 2 ms at 200 ms, and a longest time of 60 s.
const SCALE: f32 = 128.0;
const KNEE: f32 = 0.05;

/// What goes before a question.
#[derive(Clone, Copy, Default)]
pub struct Lead<'a> {
    /// Shown on lines of its own.
    pub notice: Option<&'a str>,
    /// Whether the code word is sure to be asked next. It takes a notice to say so.
    pub code_word_follows: bool,
    /// The program's own words for this question.
    pub own_prompt: &'a str,
}

impl Lead<'_> {
    /// The text to send through the PAM conversation when `kd-askpass` may be listening.
    pub fn prompt(self, question: Question<'_>) -> String {
        // ssh rewrites anything but ASCII, depending on the client's locale.
        let challenge = match question {
            Question::Fix(text) => BASE64URL_NOPAD.encode(text.as_bytes()),
            _ => String::new(),
        };
        let end = if self.code_word_follows { " \n" } else { "\n" };
        let (notice, end) = self.notice.map_or(("", ""), |notice| (notice, end));
        let own = self.own_prompt.replace('\n', " ");
        [notice, end, &own, MARKER, question.label(), &challenge].concat()
    }
}

/// The prompt for `question`, with nothing before it but `notice`.
pub fn prompt(notice: Option<&str>, question: Question<'_>) -> String {
    let lead = Lead {
        notice,
        ..Lead::default()
    };
    lead.prompt(question)
}

/// A [`prompt`] as `kd-askpass` receives it.
pub struct Request<'a> {
    /// Everything before the marker, starting with ssh's `(user@host) `. It is untrusted.
    pub lead: &'a str,
    question: Question<'static>,
    challenge: Zeroizing<String>,
}

impl<'a> Request<'a> {
    /// `None` for a prompt that is not ours.
    pub fn parse(prompt: &'a str) -> Option<Self> {
        let (lead, asked) = prompt.rsplit_once(MARKER)?;
        let questions = [Question::Password, Question::CodeWord];
        let (question, challenge) = match questions.into_iter().find(|q| q.label() == asked) {
            Some(question) => (question, ""),
            None => {
                let fix = Question::Fix("");
                (fix, asked.strip_prefix(fix.label())?)
            }
        };
        let challenge = BASE64URL_NOPAD.decode(challenge.as_bytes()).ok()?;
        Some(Self {
            lead,
            question,
            challenge: Zeroizing::new(String::from_utf8(challenge).ok()?),
        })
    }

    /// What to show the user. It is untrusted.
    pub fn label(&self) -> String {
        let lead = [" \n", "\n"]
            .iter()
            .fold(self.lead.to_owned(), |lead, end| {
                lead.replace(&[INTRODUCTION, end].concat(), "")
            });
        match lead.ends_with(": ") {
            true => lead,
            false => lead + self.question.label(),
        }
    }

    /// The reply that carries `answer`, cut to what the caller takes. The module explains a cut.
    pub fn reply(&self, answer: &Answer) -> Result<Zeroizing<Vec<u8>>, Unsendable> {
        let mut reply = encode(&answer.text, &answer.times)?;
        reply.truncate(self.limit());
        Ok(reply)
    }

    fn limit(&self) -> usize {
        let is_from_ssh = self.lead.starts_with('(');
        if is_from_ssh {
            MAX_REPLY
        } else {
            MAX_SUDO_REPLY
        }
    }

    /// Whether another prompt is sure to come straight after `answer`.
    pub fn is_followed(&self, answer: &Answer) -> bool {
        let notice = self.lead.rsplit_once('\n').unwrap_or_default().0;
        notice.ends_with(' ')
            && matches!(&answer.times, Times::Text(rhythm) if scoring::check(rhythm).is_ok())
            && !(starts_with_code(&answer.text) || looks_like_code(&answer.text))
            && (self.reply(answer)).is_ok_and(|it| it.len() < self.limit())
    }

    /// What to ask the user.
    pub fn question(&self) -> Question<'_> {
        match self.question {
            Question::Fix(_) => Question::Fix(&self.challenge),
            question => question,
        }
    }
}

/// A text that no reply can carry.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("the answer holds a NUL or another character that cannot be sent")]
pub struct Unsendable;

/// The reply for `text` and its `times`, cut to [`MAX_REPLY`] bytes as ssh would cut it.
pub fn encode(text: &[u8], times: &Times) -> Result<Zeroizing<Vec<u8>>, Unsendable> {
    if (text.iter()).any(|byte| [0, b'\r', b'\n', SEPARATOR].contains(byte)) {
        return Err(Unsendable);
    }
    let mut reply = Zeroizing::new(Vec::with_capacity(MAX_REPLY));
    let mut put = |bytes: &[u8]| {
        let room = MAX_REPLY - reply.len();
        reply.extend(bytes.iter().take(room));
    };
    for part in [MAGIC, VERSION, &[SEPARATOR], text, &[SEPARATOR]] {
        put(part);
    }
    match times {
        Times::None => {}
        Times::Text(rhythm) => {
            let intervals = [None].iter().chain(&rhythm.intervals);
            for (key, &interval) in intervals.enumerate() {
                put(&pack(interval, rhythm.holds.get(key).copied().flatten()));
            }
        }
        Times::Correction(correction) => {
            for stroke in &correction.strokes {
                let letters = EDITS.iter().filter(|(edit, _)| *edit == stroke.edit);
                letters.for_each(|&(_, letter)| put(&[letter]));
                put(&pack(Some(stroke.interval), stroke.hold));
            }
        }
    }
    put(&[SEPARATOR]);
    Ok(reply)
}

/// Reads what came back for `question`: a reply from `kd-askpass`, or a plain line without times.
/// Anyone can send anything here. Every time that comes out is finite and not negative.
pub fn decode(reply: &[u8], question: Question<'_>) -> Result<Answer, Unanswered> {
    let answer = |text, times, channel| {
        let text = Secret::new(text).map_err(|_| Unanswered::TooLong)?;
        Ok(Answer {
            text,
            times,
            channel,
        })
    };
    let failed = |cause: &str| Unanswered::Failed(cause.into());
    let malformed = || failed("the reply from kd-askpass is malformed");

    let Some(marked) = reply.strip_prefix(MAGIC) else {
        return answer(reply, Times::None, Channel::Untimed);
    };
    let parts: Vec<_> = marked.splitn(4, |&byte| byte == SEPARATOR).collect();
    match parts[..] {
        [VERSION, text, b"", b""] => answer(text, Times::None, Channel::Untimed),
        [VERSION, text, digits, b""] => {
            let times = match question {
                Question::Fix(_) => correction(digits).map(Times::Correction),
                _ => rhythm(text, digits).map(Times::Text),
            };
            answer(text, times.ok_or_else(malformed)?, Channel::Askpass)
        }
        [VERSION, text, _] if starts_with_code(text) => answer(text, Times::None, Channel::Untimed),
        [VERSION, _] | [VERSION, _, _] => Err(failed(
            "the answer is too long for kd-askpass to send with its timing: \
             128 characters always fit through ssh, and 64 through sudo -A",
        )),
        [VERSION, ..] => Err(malformed()),
        _ => Err(failed(
            "kd-askpass and pam_keystroke speak different versions: update the older one",
        )),
    }
}

fn rhythm(text: &[u8], digits: &[u8]) -> Option<Rhythm> {
    let keys = Zeroizing::new(Key::of(text)).len();
    if digits.len() != 3 * keys {
        return None;
    }
    let mut rhythm = Rhythm {
        intervals: Vec::with_capacity(keys),
        holds: Vec::with_capacity(keys),
    };
    for &digits in digits.as_chunks().0 {
        let (interval, hold) = unpack(digits)?;
        rhythm.intervals.push(interval);
        rhythm.holds.push(hold);
    }
    // Nothing comes before the first key.
    rhythm.intervals.remove(0);
    if rhythm.holds.iter().all(Option::is_none) {
        rhythm.holds.clear();
    }
    Some(rhythm)
}

fn correction(digits: &[u8]) -> Option<Correction> {
    let (strokes, rest) = digits.as_chunks::<4>();
    if !rest.is_empty() || strokes.len() > Correction::MAX_STROKES {
        return None;
    }
    let strokes = strokes.iter().map(|&[letter, digits @ ..]| {
        let (interval, hold) = unpack(digits)?;
        Some(Stroke {
            edit: EDITS.iter().find(|(_, known)| *known == letter)?.0,
            interval: interval?,
            hold,
        })
    });
    Some(Correction {
        strokes: strokes.collect::<Option<_>>()?,
    })
}

fn pack(interval: Option<f32>, hold: Option<f32>) -> [u8; 3] {
    let step = |seconds: f32| (SCALE * (seconds / KNEE).ln_1p()).round() as u32;
    let code = |time: Option<f32>| time.map_or(0, |seconds| 1 + step(seconds).min(CODES - 2));
    let both = code(interval) * CODES + code(hold);
    [both / (BASE * BASE), both / BASE % BASE, both % BASE].map(|digit| b'!' + digit as u8)
}

fn unpack(digits: [u8; 3]) -> Option<(Option<f32>, Option<f32>)> {
    let both = digits.iter().try_fold(0, |sum, digit| {
        (digit.is_ascii_graphic()).then(|| sum * BASE + u32::from(digit - b'!'))
    })?;
    let time = |code: u32| Some(KNEE * (code.checked_sub(1)? as f32 / SCALE).exp_m1());
    (both < CODES * CODES).then(|| (time(both / CODES), time(both % CODES)))
}
