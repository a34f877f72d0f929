#!/bin/sh
# The programs that nearly every sandbox test uses.
apt-get update
apt-get install -y login passwd sudo opendoas openssh-client openssh-server tmux \
    ncurses-term procps iproute2 strace faketime pamtester
