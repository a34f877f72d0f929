#!/bin/sh
# Debian's SELinux policy, and the tools that build it.
apt-get update
apt-get install -y selinux-policy-default policycoreutils selinux-utils
