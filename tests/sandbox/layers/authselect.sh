#!/bin/sh
# The real authselect with its stock profiles, from Debian 13, the modules that they name, and rpm.
sed -i 's/ bookworm / trixie /' /etc/apt/sources.list
apt-get update
apt-get install -y authselect libpam0g libpam-modules libpam-pwquality libpam-sss rpm
