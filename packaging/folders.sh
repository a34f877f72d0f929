#!/bin/bash
# Makes the folders that logins write to, or lets the one in /run go, and has systemd read its
# units again: `folders.sh make|release`. install.sh and the packages run it.
set -euo pipefail

STORE=/var/lib/pam_keystroke
SPILL=/run/pam_keystroke

# The marker would make an empty mount point pass for a store in which nobody is enrolled.
awaits_its_volume() {
    ! mountpoint -q $STORE &&
        { findmnt --fstab $STORE &>/dev/null || [[ -e /etc/systemd/system/var-lib-pam_keystroke.mount ]]; }
}

umask 077
case ${1-} in
make)
    mkdir -p $SPILL
    if awaits_its_volume; then
        echo "pam_keystroke: $STORE is not mounted. Mount it, then run: kd-enroll doctor" >&2
    elif [[ ! -e $STORE/store ]]; then
        mkdir -p $STORE
        echo 'pam_keystroke store' >$STORE/store
    fi
    # fail2ban follows only files that are there when it starts.
    if [[ -e $STORE/store && ! -e $STORE/feed ]]; then
        mkdir $STORE/feed && touch $STORE/feed/{events,strangers}.jsonl
    fi
    ;;
release) rmdir $SPILL 2>/dev/null || true ;;
*) echo "usage: $0 make|release" >&2 && exit 2 ;;
esac
if [[ -d /run/systemd/system ]]; then systemctl daemon-reload || true; fi
