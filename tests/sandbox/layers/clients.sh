#!/bin/sh
# Programs that send no timing, and two that stand in for a phone: one scans, one makes codes.
apt-get update
apt-get install -y putty-tools dropbear-bin python3-paramiko sshpass pkexec polkitd dbus \
    ansible-core zbar-tools oathtool
