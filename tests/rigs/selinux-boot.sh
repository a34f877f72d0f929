#!/bin/sh
# Boots a labelled copy of the sandbox under systemd, with SELinux enforcing. As with boot.sh, a root
# shell is on the serial line, and qemu takes commands at /tmp/qmp.
set -eu

sed -i 's/^SELINUX=.*/SELINUX=enforcing/' /etc/selinux/config
echo '/dev/vda / ext4 defaults 0 0' >/etc/fstab
hostname >/etc/hostname
mkdir -p /etc/systemd/system/serial-getty@ttyS0.service.d
cat >/etc/systemd/system/serial-getty@ttyS0.service.d/rig.conf <<'END'
[Service]
ExecStart=
ExecStart=-/sbin/agetty --autologin root --noclear %I dumb
END
cat >/root/.profile <<'END'
stty -echo -onlcr
echo booted
PS1= PS2= exec sh
END
# Emulation is slow.
sed -i 's/^LOGIN_TIMEOUT.*/LOGIN_TIMEOUT 600/' /etc/login.defs
echo DefaultTimeoutStartSec=900 >>/etc/systemd/system.conf
echo DefaultDeviceTimeoutSec=900 >>/etc/systemd/system.conf
rm -f /etc/systemd/system/timers.target.wants/* /.autorelabel

# Labelled from outside, which takes seconds where the machine itself would take minutes.
root=/disk/root
mkdir $root
cd $root
mkdir -p dev proc run sys mnt opt/src opt/built
mkdir -m 1777 tmp
tar -C / -c --exclude='usr/share/doc/*' --exclude='usr/bin/qemu*' bin etc home lib lib64 root sbin usr var | tar -x
tar -C /src -c install.sh packaging docs | tar -x -C opt/src
(cd /built && cp libpam_keystroke.so kd-enroll kd-agent kd-askpass $root/opt/built)
setfiles -r $root /etc/selinux/default/contexts/files/file_contexts $root >&2
mkfs.ext4 -q -O ^has_journal -d $root /disk/image 3G >&2
cd /
rm -r $root

mkdir -p /tmp/initrd/bin /tmp/initrd/root /tmp/initrd/dev
cd /tmp/initrd
cp /bin/busybox bin/
cp /opt/kernel/*.ko .
cat >init <<'END'
#!/bin/busybox sh
for module in /*.ko; do busybox insmod "$module"; done
busybox mount -t devtmpfs dev /dev
busybox mount -t ext4 /dev/vda /root
busybox mount --move /dev /root/dev
exec busybox switch_root /root /sbin/init
END
chmod +x init
find . | cpio --quiet -o -H newc >/tmp/initrd.cpio

exec nice qemu-system-x86_64 -accel tcg -smp 1 -m 1024 -display none -nic none -no-reboot -serial stdio \
    -qmp unix:/tmp/qmp,server,nowait -kernel /opt/kernel/vmlinuz -initrd /tmp/initrd.cpio \
    -append 'console=ttyS0 loglevel=0 panic=-1 mitigations=off security=selinux audit=1 systemd.show_status=0' \
    -drive file=/disk/image,format=raw,if=virtio,cache=unsafe
