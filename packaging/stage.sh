#!/bin/bash
# Lays out under ROOT the files that install.sh and the packages install.
#
#   stage.sh server BINARIES ROOT PREFIX MODULE_DIR    the module, kd-enroll and kd-agent
#   stage.sh client BINARIES ROOT PREFIX               kd-askpass
set -euo pipefail
umask 022
here=$(dirname "$0") binaries=$2 root=$3 prefix=$3$4

case $1 in
server)
    install -D -m644 "$binaries/libpam_keystroke.so" "$root$5/pam_keystroke.so"
    install -D -m644 "$here/pam-config" "$root/usr/share/pam-configs/keystroke"
    install -D -m755 -t "$prefix/bin" "$binaries/kd-enroll" "$binaries/kd-agent"
    install -D -m644 -t "$prefix/share/man/man8" "$here/man/pam_keystroke.8" "$here/man/kd-agent.8"
    install -D -m644 -t "$prefix/lib/systemd/system" "$here"/systemd/kd-agent.{socket,service,path}
    sed -i "s|^ExecStart=/usr/|ExecStart=$4/|" "$prefix/lib/systemd/system/kd-agent.service"
    install -D -m644 -t "$prefix/share/doc/pam_keystroke" "$here"/../docs/*.md
    install -D -m644 -t "$prefix/share/doc/pam_keystroke/examples" "$here"/sshd/*
    install -D -m644 -t "$prefix/share/doc/pam_keystroke/examples/stacks" "$here"/stacks/*
    install -D -m644 -t "$prefix/share/doc/pam_keystroke/examples/feed" "$here"/feed/*
    install -D -m644 "$here/systemd/polkit-helper.conf" "$prefix/lib/systemd/system/polkit-agent-helper@.service.d/pam_keystroke.conf"
    install -D -m644 "$here/systemd/tmpfiles.conf" "$prefix/lib/tmpfiles.d/pam_keystroke.conf"
    install -D -m644 -t "$prefix/share/selinux/packages" "$here/selinux/pam_keystroke.cil"
    install -D -m755 "$here/userdel-hook" "$root/etc/shadow-maint/userdel-post.d/pam_keystroke"
    "$binaries/kd-enroll" manual "$prefix/share" "$here/../docs/configuration.md"
    ;;
client)
    install -D -m755 -t "$prefix/bin" "$binaries/kd-askpass"
    install -D -m644 -t "$prefix/share/man/man1" "$here/man/kd-askpass.1"
    ;;
esac
