#!/bin/sh
# qemu, and a kernel for it in /opt/kernel.
apt-get update
apt-get install -y qemu-system-x86 busybox-static cpio kmod
# Unpacked, not installed: only the kernel and its modules are wanted, with no initramfs tools.
cd /tmp || exit
kernel=$(apt-cache depends linux-image-amd64 | awk '/Depends: linux-image/ { print $2 }')
apt-get download "$kernel"
dpkg-deb -x linux-image-*.deb kernel
mkdir /opt/kernel
cp kernel/boot/vmlinuz-* /opt/kernel/vmlinuz
depmod -b kernel "${kernel#linux-image-}"
# The keyboard's events, the sandbox's files by way of 9p, and a disk with labels, in the order they load.
modprobe -d kernel -S "${kernel#linux-image-}" --show-depends \
    -a evdev virtio_pci 9pnet_virtio 9p virtio_blk crc32c_generic ext4 |
    awk '$1 == "insmod" && !seen[$2]++ { printf "%s /opt/kernel/%02d.ko\n", $2, ++count }' |
    xargs -n 2 cp
rm -r kernel linux-image-*.deb
