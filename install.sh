#!/bin/bash
# Builds, installs and enables pam_keystroke. See `./install.sh --help` and docs/install.md.
set -euo pipefail

usage() {
    cat <<'END'
Usage: ./install.sh [--binaries DIR] [--no-enable]
       ./install.sh [--binaries DIR] --try [OPTIONS OF kd-enroll try]
       ./install.sh --uninstall

Builds and installs pam_keystroke and adds it to the PAM stack. Nothing changes for
anyone until they enroll. If a step fails, the machine is left as it was.

  --try           build and run "kd-enroll try": no root, nothing installed
  --binaries DIR  do not build: take libpam_keystroke.so and the kd-* programs from DIR
  --no-enable     install the files and leave the PAM stack alone
  --uninstall     restore the stack and remove the files; keep templates and configuration
END
}

checkout=$(dirname "$(realpath "$0")")
# shellcheck source=packaging/stack.sh
source "$checkout/packaging/stack.sh"

PREFIX=/usr/local
MANIFEST=$PREFIX/share/pam_keystroke/installed-files
# Plain `su` keeps a user's PATH, which lacks these.
PATH=$PATH:/usr/sbin:/sbin

# --- Who runs what ---

# Sets `as_root` to the words that run a command as root. Fails if there are none that would work.
find_root() {
    as_root=()
    ((EUID != 0)) || return 0
    local tool
    for tool in sudo doas; do
        have $tool || continue
        as_root=("$tool")
        if (: </dev/tty) 2>/dev/null || $tool -n true 2>/dev/null; then return; fi
    done
    return 1
}

# Sets `as_builder` likewise. Under sudo the invoking user builds: the toolchain is theirs, and
# root's files would spoil their target directory.
find_builder() {
    local user=${SUDO_USER:-${DOAS_USER:-root}} home=${HOME:-}
    as_builder=()
    if ((EUID == 0)) && [[ $user != root ]] && runuser -u "$user" -- test -w "$checkout" 2>/dev/null; then
        home=$(getent passwd "$user" | cut -d: -f6)
        as_builder=(runuser -u "$user" --)
    fi
    as_builder+=(env "PATH=${CARGO_HOME:-$home/.cargo}/bin:$PATH")
}

# --- Building ---

check_toolchain() {
    local needed found remedy
    needed=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' "$checkout/Cargo.toml")
    found=$("${as_builder[@]}" cargo --version 2>/dev/null | cut -d' ' -f2) || true
    if [[ $found ]] && printf '%s\n' "$needed" "$found" | sort -CV; then return; fi
    if "${as_builder[@]}" rustup --version &>/dev/null; then
        remedy='rustup update stable && rustup default stable'
    else
        remedy="curl --proto '=https' --tlsv1.2 -sSf https://sh.rustup.rs | sh -s -- -y"
    fi
    fail "Rust $needed or later is needed, and $("${as_builder[@]}" id -un) has ${found:-none}. Run this, then try again:" "  $remedy"
}

# Rust links with the C compiler and C library, and cargo needs certificates to fetch crates.
install_build_packages() {
    local command
    if have cc && [[ -e $(cc -print-file-name=crti.o) ]] && compgen -G '/etc/ssl/certs/*' >/dev/null; then
        return
    elif have apt-get; then
        command='apt-get update && apt-get install -y --no-install-recommends gcc libc6-dev ca-certificates'
    elif have dnf; then
        command='dnf install -y gcc glibc-devel ca-certificates'
    else
        fail 'a C compiler is needed for linking. Install gcc, then try again.'
    fi
    find_root || fail 'a C compiler is needed for linking. Run this as root, then try again:' "  $command"
    echo "Installing build packages: $command"
    "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive sh -c "$command" </dev/null
}

# Builds what the arguments select, and sets `binaries`.
build() {
    local target
    target=$(realpath -m "${CARGO_TARGET_DIR:-$checkout/target}")
    find_builder
    check_toolchain
    install_build_packages
    (cd "$checkout" && "${as_builder[@]}" cargo build --release --locked --target-dir "$target" "$@")
    binaries=$target/release
}

# --- Installing, as root ---

find_module_dir() {
    local module
    for module in /usr/lib/"$(uname -m)"-linux-*/security/pam_deny.so {/usr,}/lib{64,/*-linux-*,}/security/pam_deny.so; do
        if [[ -e $module ]]; then
            module_dir=${module%/*}
            return
        fi
    done
    fail 'cannot find the directory of PAM modules.'
}

refuse_if_packaged() {
    [[ ! -e /usr/libexec/pam_keystroke ]] ||
        fail 'it is installed from a package. Upgrade or remove it with the package manager.'
}

make_directory() {
    [[ ! -d $1 ]] || return 0
    make_directory "$(dirname "$1")"
    mkdir "$1"
    on_failure rmdir "$1"
}

install_files() {
    local stage=$scratch/stage file
    for file in libpam_keystroke.so kd-enroll kd-agent kd-askpass; do
        [[ -f $binaries/$file ]] || fail "$binaries/$file is missing."
    done
    "$binaries/kd-enroll" doctor --load "$binaries/libpam_keystroke.so" ||
        fail 'the module does not load on this machine, so nothing was installed.'
    find_module_dir
    "$checkout/packaging/stage.sh" server "$binaries" "$stage" $PREFIX "$module_dir"
    "$checkout/packaging/stage.sh" client "$binaries" "$stage" $PREFIX
    # The next run of pam-auth-update would enable a profile that it found.
    if ! $enable || ! have pam-auth-update; then rm -r "$stage/usr/share/pam-configs"; fi

    mkdir -p "$stage${MANIFEST%/*}"
    { cat $MANIFEST 2>/dev/null || true; find "$stage" -type f -printf '/%P\n'; } | sort -u >"$scratch/manifest"
    mv "$scratch/manifest" "$stage$MANIFEST"
    # In this order the module is there before the profile that names it, wherever we are stopped.
    while read -r file; do
        make_directory "${file%/*}"
        remember "$file"
        replace "$stage$file" "$file"
    done < <(find "$stage" -type f -printf '/%P\n' | LC_ALL=C sort)
}

install_as_root() {
    begin
    install_files
    "$checkout/packaging/selinux.sh" load $PREFIX || fail 'the SELinux policy did not load, so logins would fail.'
    if $enable; then enable_module; fi
    commit
    "$checkout/packaging/folders.sh" make
    "$checkout/packaging/agent.sh" start
    echo 'pam_keystroke is installed. Nothing changes for a user until they are enrolled: kd-enroll enroll USER'
    $PREFIX/bin/kd-enroll doctor || true
}

uninstall_as_root() {
    begin
    disable_module
    commit
    "$checkout/packaging/agent.sh" stop
    "$checkout/packaging/selinux.sh" remove $PREFIX || true
    if [[ -f $MANIFEST ]]; then
        tac $MANIFEST | xargs -d '\n' rm -f
        rm -rf "${MANIFEST%/*}" $PREFIX/share/doc/pam_keystroke
        rmdir $PREFIX/lib/systemd/system/polkit-agent-helper@.service.d 2>/dev/null || true
    fi
    "$checkout/packaging/folders.sh" release
    echo 'pam_keystroke is removed. Templates in /var/lib/pam_keystroke and the configuration are kept.'
}

# --- The command line ---

action=install binaries='' enable=true
while (($#)); do
    case $1 in
    --try) action=try && shift && break ;;
    --uninstall) action=uninstall ;;
    --no-enable) enable=false ;;
    --binaries)
        [[ -d ${2-} ]] || fail '--binaries needs a directory.'
        binaries=$(realpath "$2") && shift
        ;;
    -h | --help) usage && exit ;;
    *) echo "install.sh: unknown option $1" >&2 && usage >&2 && exit 2 ;;
    esac
    shift
done

if [[ $action == try ]]; then
    [[ $binaries ]] || build --package kd-enroll
    exec "$binaries/kd-enroll" try "$@"
fi

refuse_if_packaged
find_root || fail 'this needs root, and there is no sudo or no terminal for it to ask on. Run install.sh as root.'
[[ $action == uninstall || $binaries ]] || build --workspace --exclude kd-tests

if ((EUID != 0)); then
    if [[ $action == uninstall ]]; then again=(--uninstall); else again=(--binaries "$binaries"); fi
    $enable || again+=(--no-enable)
    exec "${as_root[@]}" bash "$checkout/install.sh" "${again[@]}"
fi
umask 022
"${action}_as_root"
