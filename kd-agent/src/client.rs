//! Being the screen of a command that the agent runs.

use std::os::unix::net::UnixStream;
use std::path::Path;
use std::time::Duration;

use anyhow::{Context as _, Result, ensure};
use kd_sitting::Screen;
use kd_sitting::own::Request;

use crate::socket::peer;
use crate::wire::{self, MAX_ORDER, Order, Reply, VERSION};

/// Longer than the agent waits for a password check.
const PATIENCE: Duration = Duration::from_secs(150);

/// Has the agent at `socket` carry out `request` on `screen`. Says whether the answer is yes.
pub fn ask(socket: &Path, request: &Request, screen: &mut dyn Screen) -> Result<bool> {
    let stream = UnixStream::connect(socket).with_context(|| {
        format!("this needs sudo, or kd-agent, which is not listening on {socket:?}")
    })?;
    ensure!(
        peer(&stream)? == 0,
        "it is not root who listens on {socket:?}, so nothing was sent there"
    );
    // If the agent has hung up, its last message says why.
    let _ = wire::write(&stream, &(VERSION, request), PATIENCE);
    loop {
        let order = wire::read(&stream, MAX_ORDER, PATIENCE);
        let reply = match order.context("kd-agent stopped answering")? {
            Order::Done(result) => return result.map_err(anyhow::Error::msg),
            Order::Ask(notice, prompt) => screen.ask(notice.as_deref(), prompt.question())?.into(),
            Order::Offer(offer) => Reply::Agrees(screen.agrees(offer)?),
            Order::Tell(message) => {
                screen.tell(&message);
                continue;
            }
            Order::Show(shown) => {
                screen.show(shown)?;
                continue;
            }
        };
        let _ = wire::write(&stream, &reply, PATIENCE);
    }
}
