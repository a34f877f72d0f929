#!/bin/bash
# Adds pam_keystroke to this machine's PAM stacks, or takes it out: `stack.sh enable|disable`.
# `stack.sh configure` is for the .deb, which enables it only if the administrator has not chosen.
# Either the whole change is made or none of it. The packages run this file; install.sh sources it.

AUTH_LINE='auth [success=ignore ignore=ignore conv_err=die default=bad] pam_keystroke.so'
ACCOUNT_LINE='account optional pam_keystroke.so'
PASSWORD_LINE='password optional pam_keystroke.so'
NAMES_MODULE='^[^#]*pam_keystroke[.]so'
AUTHSELECT_PROFILE=custom/keystroke
AUTHSELECT_DIR=/etc/authselect/$AUTHSELECT_PROFILE
# Enrollment checks the password through this service. Debian's `other` serves; Fedora's denies.
ENROLL_SERVICE=/etc/pam.d/kd-enroll
ENROLL_STACK='auth include password-auth'

# Prints each argument as a line, and exits.
fail() {
    printf '%s\n' "pam_keystroke: $1" "${@:2}" >&2
    exit 1
}

have() { command -v "$1" >/dev/null; }

# --- Changes that are undone unless the script reaches `commit` ---

begin() {
    undo_steps=()
    scratch=$(mktemp -d)
    trap roll_back EXIT
    trap 'exit 1' HUP INT QUIT PIPE TERM
}

commit() { undo_steps=(); }

on_failure() { undo_steps+=("$(printf '%q ' "$@")"); }

roll_back() {
    trap '' HUP INT QUIT PIPE TERM
    set +e
    local step
    # Newest first, and no further if one fails: the module must outlast any line that names it.
    for ((step = ${#undo_steps[@]} - 1; step >= 0; step--)); do
        eval "${undo_steps[step]}" || fail "could not undo: ${undo_steps[step]}" "The earlier files are in $scratch."
    done
    rm -rf "$scratch"
    ((${#undo_steps[@]} == 0)) || echo 'pam_keystroke: every change was undone.' >&2
}

# Copies $1 to $2 by a rename: a process that has the old module loaded would crash if it were
# overwritten, and a login must never read half a file.
replace() {
    local next=${2%/*}/.${2##*/}.new
    cp --preserve=mode "$1" "$next" && sync "$next" && mv -fT "$next" "$2" && return 0
    rm -f "$next"
    return 1
}

# Arranges for these files to be put back as they are now, or removed if there are none.
remember() {
    local file copy
    for file; do
        copy=$scratch/${#undo_steps[@]}-${file##*/}
        if [[ -e $file ]]; then
            cp -p "$file" "$copy"
            on_failure restore "$copy" "$file"
        else
            on_failure rm -f "$file"
        fi
    done
}

restore() { cmp -s "$1" "$2" || replace "$1" "$2"; }

# Passes the file $1 through the filter that follows.
rewrite() {
    local file
    file=$(realpath "$1")
    "${@:2}" <"$file" >"$scratch/rewritten"
    chmod --reference="$file" "$scratch/rewritten"
    remember "$file"
    replace "$scratch/rewritten" "$file"
}

# --- Debian and Ubuntu ---

run_pam_auth_update() {
    remember /etc/pam.d/common-* /var/lib/pam/*
    DEBIAN_FRONTEND=noninteractive pam-auth-update --package "$@" </dev/null
}

is_in_common_auth() { grep -q "$NAMES_MODULE" /etc/pam.d/common-auth; }

# A profile that is no longer first may expect the password from the line before it.
nothing_asks_after_us() {
    grep -A1 "$NAMES_MODULE" /etc/pam.d/common-auth | grep -q '^[^#]*use_first_pass'
}
NOTHING_ASKS='the line after ours in common-auth has use_first_pass, so nothing would ask unenrolled users for a password.'

enable_with_pam_auth_update() {
    run_pam_auth_update --enable keystroke
    # It reports success even when it has left edited files alone.
    is_in_common_auth || fail_with_lines '/etc/pam.d/common-* has local edits, so pam-auth-update leaves it alone.'
    if nothing_asks_after_us; then fail "$NOTHING_ASKS" 'Run "pam-auth-update --enable unix", then try again.'; fi
}

configure_module() {
    local was_enabled=false
    if is_in_common_auth; then was_enabled=true; fi
    run_pam_auth_update
    if ! $was_enabled && nothing_asks_after_us; then
        # Only putting the files back would let another package's pam-auth-update enable it.
        run_pam_auth_update --disable keystroke
        if is_in_common_auth; then fail "$NOTHING_ASKS" 'Run "pam-auth-update --enable unix", then try again.'; fi
        printf '%s\n' "pam_keystroke is not enabled: $NOTHING_ASKS" 'Run "pam-auth-update --enable unix keystroke".'
    elif ! is_in_common_auth; then
        echo 'pam_keystroke is not in /etc/pam.d/common-auth. To see what is needed, run: kd-enroll doctor'
    fi
}

# --- Fedora and RHEL ---

# Puts our lines before the first line of their type that can jump or end the stack. There is no
# password line: these stacks end at the change itself, so nothing can run after it.
add_to_authselect_template() {
    awk -v base="$1" -v auth="$AUTH_LINE" -v account="$ACCOUNT_LINE" '
        function add(type) { if (type in ours) print ours[type]; delete ours[type] }
        BEGIN { ours["auth"] = auth; ours["account"] = account; print "# Based on " base }
        { type = $1; sub(/^-/, "", type) }
        $2 ~ /^(sufficient|include|substack|\[)/ || /^-?auth.*pam_(unix|sss)[.]so/ { add(type) }
        previous == "account" && type != "account" && type !~ /^[#{]/ { add("account") }
        { print; if (type !~ /^[#{]/) previous = type }
        END { add("account"); exit ("auth" in ours) }'
}

# Sets `selected` to the current profile and its features.
read_authselect() {
    local current
    current=$(authselect current --raw) || current=''
    read -ra selected <<<"$current"
}

# Whether selecting a profile would lose nothing. Recent versions of `authselect check` pass
# files with local edits, and `authselect select` overwrites them.
authselect_is_unedited() {
    local file ignored='^\s*(#|$)|^File /'
    authselect check >/dev/null && ((${#selected[@]})) || return 1
    for file in /etc/nsswitch.conf /etc/pam.d/{{system,password,fingerprint,smartcard}-auth,postlogin}; do
        cmp -s <(grep -Ev "$ignored" "$file") \
            <(authselect test "${selected[@]}" "--$(basename "$file" .conf)" | grep -Ev "$ignored") || return 1
    done
}

discard_authselect_profile() {
    [[ -d $AUTHSELECT_DIR ]] || return 0
    cp -a "$AUTHSELECT_DIR" "$scratch/profile"
    on_failure cp -aT "$scratch/profile" "$AUTHSELECT_DIR"
    rm -r "$AUTHSELECT_DIR"
}

select_profile() {
    on_failure authselect select --quiet "${selected[@]}"
    authselect select --quiet "$1" "${selected[@]:1}"
}

enable_with_authselect() {
    if [[ ! -e $ENROLL_SERVICE ]]; then
        remember $ENROLL_SERVICE
        (umask 022 && echo "$ENROLL_STACK" >$ENROLL_SERVICE)
    fi
    if grep -qs "$NAMES_MODULE" /etc/pam.d/system-auth; then return; fi
    read_authselect
    authselect_is_unedited || fail_with_lines 'authselect does not manage the PAM files, or they have local edits.'
    [[ ${selected[0]} != "$AUTHSELECT_PROFILE" ]] || fail_with_lines "our lines were taken out of $AUTHSELECT_DIR."
    discard_authselect_profile
    on_failure rm -rf "$AUTHSELECT_DIR"
    authselect create-profile "${AUTHSELECT_PROFILE#*/}" --base-on "${selected[0]}" \
        --symlink-meta --symlink-nsswitch --symlink-dconf >/dev/null
    local stack
    for stack in system-auth password-auth; do
        rewrite "$AUTHSELECT_DIR/$stack" add_to_authselect_template "${selected[0]}"
    done
    select_profile "$AUTHSELECT_PROFILE"
}

disable_with_authselect() {
    if [[ -e $ENROLL_SERVICE && $(<$ENROLL_SERVICE) == "$ENROLL_STACK" ]]; then
        remember $ENROLL_SERVICE
        rm $ENROLL_SERVICE
    fi
    read_authselect
    if [[ ${selected[0]-} == "$AUTHSELECT_PROFILE" ]]; then
        # To keep local edits the profile stays selected, and loses only our lines.
        authselect_is_unedited || return 0
        select_profile "$(sed -n 's/^# Based on //p' "$AUTHSELECT_DIR/system-auth" | head -n1)"
    fi
    discard_authselect_profile
}

# --- Any system ---

fail_with_lines() {
    fail "$1" 'Install the files alone (install.sh --no-enable), then add these lines by hand:' \
        "  $AUTH_LINE" '      before the first line that checks a password, jumps or is "sufficient"' \
        "  $ACCOUNT_LINE" '      where every accepted login reaches it' \
        "  $PASSWORD_LINE" '      where only a successful change reaches it, if there is such a place' \
        'Then check the result with "kd-enroll doctor".'
}

# Drops our lines. One that a jump passes over becomes a line that does nothing, so that the jump
# still lands where it did.
without_our_lines() {
    awk -v ours="$NAMES_MODULE" '
        { text = $0; while (/\\$/ && (getline) > 0) text = text "\n" $0; $0 = text; sub(/#.*/, "") }
        { type = tolower($1); sub(/^-/, "", type); skipped = reach[type]-- > 0 }
        $0 ~ ours { if (skipped) print type " [default=ignore] pam_permit.so # holds a place for a jump"; next }
        match($0, /\[[^]]*\]/) {
            count = split(substr($0, RSTART, RLENGTH), actions, "=")
            for (i = 2; i <= count; i++) if (actions[i] + 0 > reach[type]) reach[type] = actions[i] + 0
        }
        { print text }'
}

enable_module() {
    if have pam-auth-update; then
        enable_with_pam_auth_update
    elif have authselect; then
        enable_with_authselect
    else
        fail_with_lines 'this system has neither pam-auth-update nor authselect.'
    fi
}

disable_module() {
    if have pam-auth-update; then
        run_pam_auth_update --remove keystroke
    elif have authselect; then
        disable_with_authselect
    fi
    # What is left was written by hand, and would refuse every login once the module is gone.
    local file
    for file in /etc/pam.d/* /etc/authselect/custom/*/*-auth; do
        if grep -qs "$NAMES_MODULE" "$file"; then
            echo "Taking pam_keystroke out of $file"
            rewrite "$file" without_our_lines
        fi
    done
}

if [[ ${BASH_SOURCE[0]} == "$0" ]]; then
    set -euo pipefail
    [[ $# == 1 && $1 =~ ^(enable|disable|configure)$ ]] || fail "usage: $0 enable|disable|configure"
    begin
    "$1_module"
    commit
fi
