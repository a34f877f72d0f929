#!/bin/sh
# Fits the model, the bars and the strength with each set of people left out in turn, and measures that set.
# Usage: ./left-out.sh DATA_DIR. KD_ENROLL names the program, if it is not on the PATH.
set -eu

kd_enroll=$(realpath "$(command -v "${KD_ENROLL:-kd-enroll}")")
cd "${1:?usage: left-out.sh DATA_DIR}"
constants=$(mktemp)
trap 'rm -f "$constants"' EXIT

# The files of one set of people start with its name.
for people in cmu keyrecs bksd nislab; do
    set --
    tests=
    for file in field/*.csv; do
        case $file in
        field/"$people"*) tests="$tests --test $file" ;;
        *) set -- "$@" "$file" ;;
        esac
    done
    benchmark=DSL-StrongPasswordData.csv
    [ "$people" != cmu ] || benchmark=
    echo "Without $people"
    "$kd_enroll" refit likelihood ${benchmark:+"$benchmark"} "$@" >"$constants"
    # shellcheck disable=SC2086 # $tests is a list of options
    "$kd_enroll" refit bars "$@" --unpractised field/keyrecs.csv --constants "$constants" $tests
done
