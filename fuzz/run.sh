#!/bin/bash
# Fuzzes each parser in turn, and prints its executions and CPU time. Fails if anything is found.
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

targets=("${@:2}")
((${#targets[@]})) || mapfile -t targets < <(ls seeds)

TIMEFORMAT='%0U+%0S'
status=0
for target in "${targets[@]}"; do
    mkdir -p "corpus/$target" "artifacts/$target" logs
    if cpu=$({ time "$built/$target" -max_total_time="$seconds" -timeout=60 \
        -print_final_stats=1 -artifact_prefix="artifacts/$target/" \
        "corpus/$target" "seeds/$target" &>"logs/$target"; } 2>&1); then
        runs=$(awk '/number_of_executed_units/ { print $2 }' "logs/$target")
        printf '%-10s %12d executions %5d s of CPU\n' "$target" "$runs" $((cpu))
    else
        echo "$target FAILED: see fuzz/logs/$target" >&2
        status=1
    fi
done
exit $status
