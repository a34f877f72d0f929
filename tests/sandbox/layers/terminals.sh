#!/bin/sh
# Real terminals: kitty on a virtual X server, tmux, and the console's tools.
apt-get update
apt-get install -y kitty xvfb xdotool x11-xkb-utils libgl1-mesa-dri libglx-mesa0 libfontconfig1 fonts-dejavu-core \
    tmux kbd console-setup
