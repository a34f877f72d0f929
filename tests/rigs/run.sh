#!/bin/sh
# Types into real kitty, tmux and a Linux console under qemu, and boots a machine with SELinux, all
# inside the sandbox. Needs root.
#
#   tests/rigs/run.sh [FILTER]             the tests
#   tests/rigs/run.sh --ignored record     renews kd-terminal/recordings/
set -eu
cd "$(dirname "$0")/../.."

cargo build --workspace --bins --lib --examples
# One at a time, so that no rig disturbs another's timing.
cargo test --workspace --test rigs -- --test-threads 1 "$@"
