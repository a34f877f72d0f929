#!/bin/sh
# Other second factors, and a program that makes one-time codes.
apt-get install -y libpam-google-authenticator libpam-oath libpam-u2f libpam-duo oathtool
