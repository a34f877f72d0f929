#!/bin/sh
# Boots a kernel with a real console and keyboard on the sandbox's own files. Its serial line is
# this script's input and output, with a shell on it. qemu takes commands at /tmp/qmp.
set -eu

mkdir -p /tmp/initrd/bin /tmp/initrd/root
cd /tmp/initrd
cp /bin/busybox bin/
cp /opt/kernel/*.ko .
cat >init <<'END'
#!/bin/busybox sh
for module in /*.ko; do busybox insmod "$module"; done
busybox mount -t 9p -o trans=virtio,version=9p2000.L,msize=512000,cache=loose root /root
busybox mount -t devtmpfs dev /root/dev
busybox mkdir /root/dev/pts
busybox mount -t devpts -o gid=5,mode=620 devpts /root/dev/pts
busybox mount -t proc proc /root/proc
busybox mount -t sysfs sys /root/sys
busybox mount -t tmpfs run /root/run
busybox hostname sandbox
busybox stty -echo -onlcr
echo booted
exec busybox chroot /root /usr/bin/env -i LANG=C.UTF-8 TERM=linux PS1= PS2= \
    PATH=/usr/local/bin:/usr/sbin:/usr/bin /bin/sh
END
chmod +x init
find . | cpio --quiet -o -H newc >/tmp/initrd.cpio

exec qemu-system-x86_64 -accel tcg -m 512 -display none -nic none -no-reboot -serial stdio \
    -qmp unix:/tmp/qmp,server,nowait -kernel /opt/kernel/vmlinuz -initrd /tmp/initrd.cpio \
    -append 'console=ttyS0 loglevel=0 panic=-1 mitigations=off' \
    -virtfs local,path=/,mount_tag=root,security_model=passthrough,multidevs=remap
