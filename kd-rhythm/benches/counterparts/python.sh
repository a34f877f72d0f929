#!/bin/bash
# Runs counterparts.py for the benchmark ("serve"), or lints and type-checks it ("check").
# What that needs is installed under target/.
set -euo pipefail
cd "$(dirname "$0")/../../.."
# shellcheck source=tests/setup.sh
source tests/setup.sh

here=kd-rhythm/benches/counterparts
venv=target/python

if ! cmp -s $here/requirements.txt $venv/requirements.txt; then
    {
        python3 -c 'import ensurepip' || need python3-with-venv python3-venv
        python3 -m venv --clear $venv
        $venv/bin/pip install --quiet --requirement $here/requirements.txt
        cp $here/requirements.txt $venv/
    } >&2 </dev/null
fi

case ${1-} in
serve)
    OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 exec $venv/bin/python $here/counterparts.py
    ;;
check)
    $venv/bin/ruff format --no-cache --line-length 100 --check $here
    $venv/bin/ruff check --no-cache --line-length 100 $here
    # SciPy and scikit-learn ship no type information.
    $venv/bin/mypy --strict --ignore-missing-imports --cache-dir $venv/mypy-cache $here
    ;;
*)
    echo "Usage: $0 serve|check" >&2
    exit 2
    ;;
esac
