#!/bin/sh
# What a security team reads the feed with: a forwarder, a banner and a mailer.
apt-get update
apt-get install -y rsyslog rsyslog-gnutls openssl fail2ban jq bsd-mailx dma
