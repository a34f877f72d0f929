//! An authenticator app that shares no code with the product: `zbarimg` scans, and `oathtool` makes
//! the codes. Both are in the `clients` layer.

use std::time::Duration;

use kd_core::authenticator::Seed;
use kd_core::decide::admin;
use kd_core::hash::Workspace;
use kd_core::ledger::Ledger;
use kd_core::opened::Text;
use kd_core::secret::Secret;
use kd_core::time::Stamp;
use kd_tests::{OWNER, Sandbox, Scene};

/// The step-up's prompt.
pub const AUTHENTICATOR: &str = "Authenticator code: ";

/// A terminal's own text and background, as shades of grey.
pub const THEMES: [[u8; 2]; 2] = [[200, 0], [30, 255]];

const STEP: Duration = Duration::from_secs(30);

/// A sandbox with the `clients` layer, where a refusal takes no time.
pub fn sandbox() -> Sandbox {
    let sandbox = Sandbox::with_layers(&["clients"]).install();
    without_delay(&sandbox);
    sandbox
}

pub fn without_delay(sandbox: &Sandbox) {
    sandbox.sh("sed -i 's/pam_unix.so/& nodelay/' /etc/pam.d/common-auth");
}

/// The time step that the clock is in.
pub fn step() -> u64 {
    Stamp::now().seconds() / STEP.as_secs()
}

pub struct Phone<'a> {
    sandbox: &'a Sandbox,
    pub key: String,
}

impl<'a> Phone<'a> {
    /// Gives the owner a new authenticator, with no code used.
    pub fn paired(scene: &'a Scene) -> Self {
        let (record, seed) = (scene.record(), Seed::new().unwrap());
        let code_word = Secret::new(scene.cast.code_word()).unwrap();
        let code_word = Text::code_word(&code_word, &record, &mut Workspace::default()).unwrap();
        let (who, sealed) = (
            &code_word.owners(&record)[0],
            kd_core::record::Authenticator::new(&seed, &code_word.key).ok(),
        );
        let event = admin::set_authenticator(&record, who, sealed, None, Stamp::now());
        let store = scene.sandbox.store();
        store.commit(OWNER, &mut |_| vec![event.clone()]).unwrap();
        Self::given(&scene.sandbox, &seed.uri(OWNER))
    }

    /// From an `otpauth://` URI.
    pub fn given(sandbox: &'a Sandbox, uri: &str) -> Self {
        let (_, query) = uri
            .strip_prefix("otpauth://totp/")
            .unwrap()
            .split_once('?')
            .unwrap();
        let key = query.split('&').find_map(|it| it.strip_prefix("secret="));
        let key = key.unwrap().into();
        Self { sandbox, key }
    }

    /// From the QR code in `output`, as a terminal with this `theme` would draw it.
    pub fn scanning(sandbox: &'a Sandbox, output: &str, theme: [u8; 2]) -> Self {
        sandbox.write("/tmp/screen.pgm", screenshot(output, theme));
        let uri = sandbox.sh("zbarimg --quiet --nodbus --raw /tmp/screen.pgm");
        Self::given(sandbox, uri.trim())
    }

    pub fn code_at(&self, step: u64) -> String {
        let (key, seconds) = (&self.key, step * STEP.as_secs());
        let command = format!("oathtool --totp --base32 {key} --now @{seconds}");
        self.sandbox.sh(&command).trim().into()
    }

    pub fn code(&self) -> String {
        self.code_at(step())
    }

    /// The code after that, which is taken already.
    pub fn next_code(&self) -> String {
        self.code_at(step() + 1)
    }

    /// Six digits that are no code of these minutes.
    pub fn wrong_code(&self) -> String {
        let (key, since) = (&self.key, (step() - 2) * STEP.as_secs());
        let near = self.sandbox.sh(&format!(
            "oathtool --totp --base32 {key} --now @{since} --window 40"
        ));
        let mut guesses = (0..).map(|guess| format!("{guess:06}"));
        guesses.find(|guess| !near.contains(guess)).unwrap()
    }
}

/// A PGM picture of `output`, 80 columns wide. Only block characters leave ink.
fn screenshot(output: &str, theme: [u8; 2]) -> Vec<u8> {
    const COLUMNS: usize = 80;
    const PIXELS: usize = 4;
    let (mut rows, mut colours) = (Vec::new(), theme);
    for line in output.lines() {
        let mut halves = [Vec::new(), Vec::new()];
        let mut characters = line.chars();
        while let Some(character) = characters.next() {
            if character == '\x1b' {
                let rest = characters.by_ref().skip(1);
                let sequence: String = rest.take_while(|it| !it.is_alphabetic()).collect();
                colours = recoloured(colours, &sequence, theme);
                continue;
            }
            for (half, inked) in halves.iter_mut().zip(["█▀", "█▄"]) {
                half.extend([colours[usize::from(!inked.contains(character))]; PIXELS]);
            }
        }
        for mut half in halves {
            half.resize(COLUMNS * PIXELS, theme[1]);
            let border = [theme[1]; 4 * PIXELS];
            rows.extend(vec![[&border[..], &half].concat(); PIXELS]);
        }
    }
    let header = format!("P5 {} {} 255\n", rows[0].len(), rows.len());
    [header.into_bytes(), rows.concat()].concat()
}

/// Follows a reset, and the white and the greys of the 256-colour palette, which no theme changes.
fn recoloured(mut colours: [u8; 2], mut sequence: &str, theme: [u8; 2]) -> [u8; 2] {
    if sequence == "0" {
        return theme;
    }
    for (colour, start) in colours.iter_mut().zip(["38;5;", "48;5;"]) {
        if let Some(rest) = sequence.strip_prefix(start) {
            let (index, rest) = rest.split_once(';').unwrap_or((rest, ""));
            *colour = match index.parse::<u8>().unwrap() {
                231 => 255,
                grey => 8 + 10 * (grey - 232),
            };
            sequence = rest;
        }
    }
    colours
}
