#!/bin/sh
# On top of selinux.sh: systemd and polkit to run under that policy, and a kernel for qemu.
apt-get update
apt-get install -y policycoreutils-python-utils setools \
    auditd systemd systemd-sysv udev libpam-systemd dbus polkitd pkexec \
    qemu-system-x86 busybox-static cpio kmod e2fsprogs
# Unpacked, not installed: only the kernel and its modules are wanted, with no initramfs tools.
cd /tmp || exit
kernel=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ { print $2 }')
apt-get download "$kernel"
dpkg-deb -x linux-image-*.deb kernel
mkdir /opt/kernel
cp kernel/boot/vmlinuz-* /opt/kernel/vmlinuz
depmod -b kernel "${kernel#linux-image-}"
# The keyboard's events, and a disk with labels, in the order they load.
modprobe -d kernel -S "${kernel#linux-image-}" --show-depends -a evdev virtio_pci virtio_blk crc32c_generic ext4 |
    awk '$1 == "insmod" && !seen[$2]++ { printf "%s /opt/kernel/%02d.ko\n", $2, ++count }' |
    xargs -n 2 cp
rm -r kernel linux-image-*.deb
