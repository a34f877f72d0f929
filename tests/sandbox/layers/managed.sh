#!/bin/sh
# What Ansible needs on a machine that it manages, and rpm to install the other kind of package.
apt-get install -y python3 python3-apt rpm
