#!/bin/bash
# Lays out under ROOT every file that install.sh and the packages install.
# Usage: stage.sh BINARIES ROOT PREFIX MODULE_DIR
set -euo pipefail
umask 022
here=$(dirname "$0") binaries=$1 root=$2 prefix=$2$3 module_dir=$2$4

install -D -m644 "$binaries/libpam_keystroke.so" "$module_dir/pam_keystroke.so"
install -D -m755 -t "$prefix/bin" "$binaries/kd-enroll"
[[ ! -e $binaries/kd-askpass ]] || install -D -m755 -t "$prefix/bin" "$binaries/kd-askpass"
install -D -m644 "$here/pam-config" "$root/usr/share/pam-configs/keystroke"
