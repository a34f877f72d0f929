#!/bin/sh
# git, whose prompts go to SSH_ASKPASS too.
apt-get update
apt-get install -y git
