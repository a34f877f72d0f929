#!/bin/sh
# From Debian 13: sudo-rs, an OpenSSH client that sends keys on a 20 ms tick, and a newer PAM.
sed -i 's/ bookworm / trixie /' /etc/apt/sources.list
apt-get update
apt-get install -y sudo-rs openssh-client openssh-server libpam0g libpam-modules libpam-runtime
