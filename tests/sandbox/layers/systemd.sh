#!/bin/sh
# systemd's tools, to check the units with. It is not booted.
apt-get install -y --no-install-recommends systemd
