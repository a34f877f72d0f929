#!/bin/bash
# What test.sh, bench.sh, .ci/run and the sandbox need of the machine. They source this.

PATH=$PATH:${CARGO_HOME:-$HOME/.cargo}/bin:/usr/sbin:/sbin
CACHE=${XDG_CACHE_HOME:-$HOME/.cache}/pam_keystroke

have() { command -v "$1" >/dev/null; }

# Installs Debian packages $2... unless command $1 exists.
need() {
    ! have "$1" || return 0
    if ((EUID != 0)) || ! have apt-get; then
        echo "$1 is missing. On Debian, run as root: apt-get install ${*:2}" >&2
        return 1
    fi
    apt-get update -qq
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${@:2}"
}

find_toolchain() {
    if ! have cargo; then
        echo 'cargo is missing. Install Rust from https://rustup.rs, then try again.' >&2
        return 1
    fi
    need cc gcc libc6-dev ca-certificates
}

glibc_is_at_most() { printf '%s\n' "$(getconf GNU_LIBC_VERSION)" "glibc $1" | sort -CV; }

# Prints the oldest Debian whose C library runs what this machine builds.
sandbox_suite() {
    if [[ ${KD_SANDBOX_SUITE-} ]]; then
        echo "$KD_SANDBOX_SUITE"
    elif glibc_is_at_most 2.37; then
        echo bookworm
    else
        glibc_is_at_most 2.41 && echo trixie
    fi
}

# Prints why this machine cannot run the sandbox, and fails if it can.
why_no_sandbox() {
    if ((EUID != 0)); then
        echo 'the sandbox needs root'
    elif ! unshare --mount --pid --fork --uts --net --ipc true 2>/dev/null; then
        echo 'namespaces are not allowed here'
    elif ! grep -qw overlay /proc/filesystems && ! modprobe overlay 2>/dev/null; then
        echo 'the kernel has no overlayfs'
    elif mkdir -p "$CACHE" && [[ $(stat -f -c %T "$CACHE") == overlay* ]]; then
        echo "its images cannot be made in $CACHE, which is an overlay; set XDG_CACHE_HOME"
    elif ! have debootstrap && ! have apt-get; then
        echo 'debootstrap is missing'
    elif ! sandbox_suite >/dev/null; then
        echo "what is built here needs a newer C library than Debian 13 has"
    else
        return 1
    fi
}
