#!/bin/sh
# On top of selinux.sh: systemd and polkit to run under that policy, and a disk for them.
apt-get update
apt-get install -y policycoreutils-python-utils setools \
    auditd systemd systemd-sysv udev libpam-systemd dbus polkitd pkexec e2fsprogs
