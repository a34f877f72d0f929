#!/bin/sh
# An LDAP server, and SSSD to log its users in.
apt-get install -y slapd ldap-utils sssd-ldap libnss-sss libpam-sss
