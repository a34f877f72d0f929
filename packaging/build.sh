#!/bin/bash
# Makes the packages: the module with kd-enroll and kd-agent, and kd-askpass alone for clients.
set -euo pipefail
umask 022

usage() {
    cat <<'END'
Usage: packaging/build.sh [--binaries DIR] [--output DIR] [--revision N] [deb] [rpm]

  --binaries DIR  package what is built in DIR, instead of making a release build
  --output DIR    where the packages go (target/packages)
  --revision N    the number after the version (1)

DEBFULLNAME and DEBEMAIL name the maintainer.
END
}

here=$(dirname "$(realpath "$0")")
checkout=${here%/*}
target=${CARGO_TARGET_DIR:-$checkout/target}
binaries='' output=$target/packages revision=1 formats=()
while (($#)); do
    case $1 in
    --binaries) binaries=${2:?needs a directory} && shift ;;
    --output) output=${2:?needs a directory} && shift ;;
    --revision) revision=${2:?needs a number} && shift ;;
    deb | rpm) formats+=("$1") ;;
    -h | --help) usage && exit ;;
    *) usage >&2 && exit 2 ;;
    esac
    shift
done
((${#formats[@]})) || formats=(deb rpm)

if [[ ! $binaries ]]; then
    cargo build --release --locked --manifest-path "$checkout/Cargo.toml" --target-dir "$target" --workspace --exclude kd-tests
    binaries=$target/release
fi
version=$(sed -n 's/^version = "\(.*\)"/\1/p' "$checkout/Cargo.toml")
maintainer="${DEBFULLNAME:-The pam_keystroke authors} <${DEBEMAIL:-packages@example.org}>"
mkdir -p "$output"
output=$(realpath "$output") binaries=$(realpath "$binaries")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

# Lays out the two packages' files in $1/server and $1/client, with the module in folder $2.
stage() {
    "$here/stage.sh" server "$binaries" "$1/server" /usr "$2"
    "$here/stage.sh" client "$binaries" "$1/client" /usr
    install -D -m755 -t "$1/server/usr/libexec/pam_keystroke" "$here"/{stack,folders,agent,selinux}.sh
    strip --strip-unneeded "$1"/*/usr/bin/* "$1/server$2"/*
    gzip -9n "$1"/*/usr/share/man/*/*
}

make_deb() {
    local part name share=$work/deb/server/usr/share
    command -v cargo-deb >/dev/null || PATH=$("$here/tools.sh" cargo-deb):$PATH
    stage "$work/deb" "/usr/lib/$(dpkg-architecture -qDEB_HOST_MULTIARCH)/security"
    mv "$share/doc/pam_keystroke" "$share/doc/libpam-keystroke"
    mv "$share/zsh/site-functions" "$share/zsh/vendor-completions"
    cp -r "$here/deb/scripts" "$work/deb"
    for part in server client; do
        cd "$work/deb/$part"
        cp "$here/deb/$part.toml" Cargo.toml
        cp "$checkout/LICENSE" .
        name=$(sed -n '0,/^name/s/^name = "\(.*\)"/\1/p' Cargo.toml)
        printf '%s (%s) stable; urgency=medium\n\n  * Package version %s.\n\n -- %s  %s\n' \
            "$name" "$version-$revision" "$version" "$maintainer" "$(date -R)" >changelog
        CARGO_TARGET_DIR=target cargo-deb --quiet --no-build --no-strip --deb-version "$version-$revision" \
            --maintainer "$maintainer" --output "$output/" >/dev/null
    done
}

make_rpm() {
    command -v rpmbuild >/dev/null || "$here/tools.sh" rpm >/dev/null
    stage "$work/rpm" /usr/lib64/security
    rm -r "$work/rpm/server/usr/share/pam-configs"
    cp "$checkout/LICENSE" "$work/rpm"
    rpmbuild --quiet -bb --define "_topdir $work/rpmbuild" --define "_dbpath $work/rpmdb" --define "_rpmdir $output" \
        --define "staged $work/rpm" --define "version $version" --define "release $revision" "$here/pam_keystroke.spec"
}

for format in "${formats[@]}"; do "make_$format"; done
ls "$output"/*"$version-$revision"[._]*
