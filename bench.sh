#!/bin/bash
# Times every path that a user waits for, and prints Markdown tables. See docs/speed.md.
#
#   ./bench.sh [SECTION...]
#
# The sections are bounds, models, channels, shared, lookalike, enrollment, commands, events and
# fleet. With none named, it runs them all, and then the models against their Python counterparts.
set -euo pipefail
cd "$(dirname "$0")"

# shellcheck source=tests/setup.sh
source tests/setup.sh
find_toolchain
if why=$(why_no_sandbox); then
    echo "The benchmark runs in the sandbox, and $why." >&2
    exit 1
fi

cargo bench --workspace --locked --bench speed -- "$@"
(($#)) || cargo bench --workspace --locked --bench counterparts
