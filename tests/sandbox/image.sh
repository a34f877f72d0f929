#!/bin/bash
# Makes the sandbox's Debian image once, and prints its folders as overlayfs's `lowerdir`.
#
#   image.sh [LAYER...]
#
# The image is a bare Debian (see `sandbox_suite` in ../setup.sh), then layers/base.sh, then each
# layers/LAYER.sh in turn. Each script runs as root in the image so far, with the network. What it
# leaves is cached under a hash of it and of everything below it.
set -eu

here=$(cd "$(dirname "$0")" && pwd)
# shellcheck source=tests/setup.sh
source "$here/../setup.sh"
suite=$(sandbox_suite)
cache=$CACHE/sandbox
export DEBIAN_FRONTEND=noninteractive
umask 022

# Fills folder $1 with a bare Debian, from the mirror that this machine uses if it has one.
bootstrap() {
    need debootstrap debootstrap debian-archive-keyring
    # shellcheck disable=SC2016 # apt expands this
    mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' \
        "Release: $suite" 'Component: main' 2>/dev/null | head -n 1)
    unshare --mount --pid --fork debootstrap --variant=minbase "$suite" "$1" ${mirror:+"$mirror"}
    apt-config dump 2>/dev/null | grep -i '^Acquire::https\?::Proxy' >"$1/etc/apt/apt.conf.d/proxy" || true
    echo 'APT::Install-Recommends "false";' >"$1/etc/apt/apt.conf.d/minimal"
    echo force-unsafe-io >"$1/etc/dpkg/dpkg.cfg.d/throwaway"
    # Packages must not start their daemons: the network is this machine's while a layer is made.
    printf '#!/bin/sh\nexit 101\n' >"$1/usr/sbin/policy-rc.d"
    chmod +x "$1/usr/sbin/policy-rc.d"
}

# Fills folder $1 with what script $2 changes in the image so far.
add_layer() {
    mkdir "$1.work" "$1.root"
    # shellcheck disable=SC2016 # the inner shell expands these
    unshare --mount --pid --fork --uts sh -euc '
        root=$1.root
        mount -t overlay overlay -o "lowerdir=$3,upperdir=$1,workdir=$1.work" "$root"
        mount -t proc proc "$root/proc"
        mount -t devpts -o newinstance devpts "$root/dev/pts"
        for file in /etc/hosts /etc/resolv.conf; do
            touch "$root$file"
            mount --bind -o ro "$file" "$root$file"
        done
        chroot "$root" sh -euc "$(cat "$2")" </dev/null
        chroot "$root" apt-get clean
    ' sh "$1" "$2" "$lower"
    rm -rf "$1.work" "$1.root"
}

# Puts the folder named $1 on top of the image, after making it with function $2 if need be.
stack() {
    folder=$cache/$1
    (
        flock 9
        if [ ! -d "$folder" ]; then
            echo "Making the sandbox layer $1, once. Log: $folder.log" >&2
            rm -rf "$folder.new" "$folder.new.work" "$folder.new.root"
            mkdir "$folder.new"
            trap '[ -d "$folder" ] || tail -n 30 "$folder.log" >&3' EXIT
            exec 3>&2 >"$folder.log" 2>&1
            "$2" "$folder.new" "${3-}"
            mv "$folder.new" "$folder"
        fi
    ) 9>"$folder.lock"
    lower=$folder${lower:+:$lower}
}

if [ "$(id -u)" != 0 ]; then
    echo "The sandbox needs root." >&2
    exit 1
fi
mkdir -p "$cache"
# The image holds setuid programs that get no updates, so only root may reach it.
chmod 700 "$cache"

lower=
stack "$suite" bootstrap
key=$suite
for name in base "$@"; do
    script=$here/layers/$name.sh
    [ -f "$script" ] || { echo "No such layer: $script" >&2; exit 1; }
    key=$({ echo "$key"; cat "$script"; } | sha256sum | cut -c 1-12)
    stack "$name-$key" add_layer "$script"
done
echo "$lower"
