#!/bin/sh
# Mails the logins that had the right password and were refused: `mail-stolen.sh [ADDRESS]`.
# Have cron run it every ten minutes. It looks back twelve, to catch logins that were under way.
set -eu

# Each event stays one line of JSON in ASCII, so no name can add a header or steer a terminal.
events=$(kd-enroll events --since 12m --json)
found=$(printf '%s' "$events" | jq -ac '.[] | select(.known_password and .event != "accepted" and .reason != "fault")')
[ -z "$found" ] || printf '%s\n' "$found" | mail -s "Password probably stolen on $(uname -n)" "${1:-root}"
