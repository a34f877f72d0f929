#!/bin/bash
# Loads the SELinux policy and labels our files, or takes it out again. install.sh and the packages
# run it, with /usr/local or /usr. It does nothing on a machine that does not use SELinux.
#
#   selinux.sh load|remove PREFIX
set -euo pipefail
PATH=$PATH:/usr/sbin:/sbin

[[ ${1-} =~ ^(load|remove)$ && ${2-} ]] || { echo "usage: $0 load|remove PREFIX" >&2 && exit 2; }
prefix=$2

is_running() { selinuxenabled 2>/dev/null; }

# As in an image that has not been booted yet.
is_configured() {
    command -v semodule >/dev/null && grep -Eqs '^SELINUX="?(enforcing|permissive)' /etc/selinux/config
}

# At the priority for packages, so that a site's own copy, at the default of 400, takes its place.
change_policy() {
    if is_running; then semodule --priority 200 "$@"; else semodule --noreload --priority 200 "$@"; fi
}

relabel() {
    is_running || return 0
    restorecon -RFi /var/lib/pam_keystroke /run/pam_keystroke /run/kd-agent.socket \
        /etc/security/pam_keystroke.toml "$prefix/bin/kd-agent"
}

is_running || is_configured || exit 0
if [[ $1 == load ]]; then
    echo 'pam_keystroke: loading its SELinux policy, which takes a while.'
    change_policy --install "$prefix/share/selinux/packages/pam_keystroke.cil"
    relabel
    # A socket that is listening already keeps the domain that the agent had without the policy.
    if is_running && systemctl --quiet is-active kd-agent.socket 2>/dev/null; then
        systemctl daemon-reload || true
        systemctl try-restart kd-agent.socket kd-agent.service || true
    fi
elif grep -qE '^200 +pam_keystroke ' <(semodule --list-modules=full); then
    change_policy --remove pam_keystroke
    relabel
fi
