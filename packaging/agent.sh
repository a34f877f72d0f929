#!/bin/bash
# Has systemd listen for kd-agent, or stop: `agent.sh start|stop`. install.sh and the packages run
# it. Logins do not need the agent, so nothing here fails an installation.
set -uo pipefail

UNITS=(kd-agent.path kd-agent.socket kd-agent.service)

is_booted() { [[ -d /run/systemd/system ]]; }

case ${1-} in
start)
    # An administrator who wants no agent masks it.
    [[ $(systemctl is-enabled kd-agent.socket 2>/dev/null) != masked* ]] || exit 0
    # This also works in an image that has not been booted yet.
    if command -v systemctl >/dev/null; then systemctl --quiet enable kd-agent.socket kd-agent.path; fi
    if is_booted; then
        systemctl start kd-agent.socket kd-agent.path
        systemctl try-restart kd-agent.service
    elif [[ -S /run/kd-agent.socket ]]; then
        echo 'pam_keystroke: systemd is not running, so restart kd-agent yourself.'
    else
        echo 'pam_keystroke: systemd is not running. For self-service, have kd-agent started as root at boot.'
    fi
    ;;
stop)
    if is_booted; then
        systemctl stop "${UNITS[@]}" 2>/dev/null
    elif [[ -S /run/kd-agent.socket ]]; then
        echo 'pam_keystroke: systemd is not running, so stop kd-agent yourself.'
    fi
    systemctl --quiet disable "${UNITS[@]}" 2>/dev/null
    rm -f /run/kd-agent.socket
    ;;
*) echo "usage: $0 start|stop" >&2 && exit 2 ;;
esac
exit 0
