#!/bin/bash
# Runs every test that can run here, after setting up what they need. See docs/testing.md.
set -euo pipefail
cd "$(dirname "$0")"

usage() {
    cat <<'END'
Usage: ./test.sh [--all] [FILTER...]

Runs the tests, or those whose names contain a FILTER. Tests that need the typing data
(in $KD_DATA_DIR, by default ../shared/data) or the sandbox (which needs root) show as
ignored when that is missing.

  --all   fail instead of leaving any test out
END
}

all=false
case ${1-} in
--all) all=true && shift ;;
-h | --help) usage && exit ;;
-*) usage >&2 && exit 2 ;;
esac

# shellcheck source=tests/setup.sh
source tests/setup.sh
find_toolchain

skipped=()
# Tests mostly sleep while they replay typing, so many more run at once than there are cores.
sandboxed=(--test-threads $((3 * $(nproc))) "$@")
plain=("$@")

if [[ -f ${KD_DATA_DIR:-../shared/data}/field/cmu.csv ]]; then
    plain+=(--include-ignored)
else
    skipped+=("the tests on real people's typing: no data in ${KD_DATA_DIR:-../shared/data}")
fi
if why=$(why_no_sandbox); then
    skipped+=("the tests under real su, sudo, login and sshd: $why")
else
    sandboxed+=(--include-ignored)
fi
if $all && ((${#skipped[@]})); then
    printf 'Cannot run %s\n' "${skipped[@]}" >&2
    exit 1
fi

cargo build --workspace --all-targets --locked
[[ $why ]] || tests/sandbox/image.sh >/dev/null

status=0
cargo test --workspace --no-fail-fast --locked --exclude kd-tests -- "${plain[@]}" || status=1
cargo test --workspace --locked --test suite -- "${sandboxed[@]}" || status=1
((${#skipped[@]} == 0)) || printf 'Skipped %s\n' "${skipped[@]}"
exit $status
