#!/bin/bash
# Fuzzes each parser, and prints its executions and CPU time. Fails if anything is found.
#
#   fuzz/run.sh [SECONDS [TARGET...]]     600 seconds each and every target, by default
#
# A finding lands in fuzz/artifacts/TARGET/. Turn it into a test beside the code that it broke.
set -euo pipefail
cd "$(dirname "$0")"

seconds=${1:-600}
command -v cargo-fuzz >/dev/null || cargo install --locked cargo-fuzz
# The same versions as the product is built with.
cp ../Cargo.lock .
# The parsers have no unsafe code, so they need no sanitizer, nor the nightly compiler it takes.
cargo fuzz build --fuzz-dir . --sanitizer none --codegen-units 16
built=target/$(rustc --print host-tuple)/release

fuzz() {
    local target=$1 TIMEFORMAT='%0U %0S' cpu status=0
    mkdir -p "corpus/$target" "artifacts/$target" logs
    cpu=$({ time nice "$built/$target" -max_total_time="$seconds" -timeout=30 \
        -print_final_stats=1 -artifact_prefix="artifacts/$target/" \
        "corpus/$target" "seeds/$target" &>"logs/$target"; } 2>&1) || status=1
    awk -v target="$target" -v cpu=$((${cpu/ /+})) '/number_of_executed_units/ {
        printf "%-10s %12d executions %5d s of CPU\n", target, $2, cpu }' "logs/$target"
    ((status == 0)) || echo "$target FAILED: see fuzz/logs/$target" >&2
    return $status
}
export -f fuzz
export built seconds

# shellcheck disable=SC2016 # the inner shell expands this
if (($# > 1)); then printf '%s\n' "${@:2}"; else ls seeds; fi |
    xargs -P 2 -n 1 bash -c 'fuzz "$0"'
