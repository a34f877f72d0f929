#!/bin/sh
# The first process of a sandbox: mounts a throwaway copy of the image, prints its own process id
# as seen from outside, and waits. When its input closes it ends, and the kernel ends the rest.
#
#   unshare --mount --pid --fork --uts --net boot.sh LOWERDIR SCRATCH [OUTSIDE=INSIDE...]
set -eu
[ $$ = 1 ] || { echo "boot.sh must start a process namespace of its own" >&2; exit 1; }
PATH=/usr/sbin:/usr/bin:/sbin:/bin
umask 022

read -r pid _ </proc/self/stat
lower=$1
mkdir "$2/memory" "$2/disk"
mount -t tmpfs -o size=2g scratch "$2/memory"
cd "$2/memory"
shift 2
mkdir upper work root
mount -t overlay overlay -o "lowerdir=$lower,upperdir=upper,workdir=work" root

mount -t proc proc root/proc
mount -t tmpfs -o mode=755,size=256m run root/run
mount -t tmpfs -o mode=755,size=256m dev root/dev
mkdir root/dev/pts root/run/sshd root/outside root/disk
mkdir -m 1777 root/dev/shm root/run/lock
mount -t devpts -o newinstance,gid=5,mode=620,ptmxmode=666 devpts root/dev/pts
for device in null zero full random urandom tty; do
    cp -a "/dev/$device" root/dev/
done
ln -s pts/ptmx root/dev/ptmx
ln -s /proc/self/fd root/dev/fd
ln -s fd/0 root/dev/stdin
ln -s fd/1 root/dev/stdout
ln -s fd/2 root/dev/stderr
# The one place where a sync reaches a real disk.
mount --bind ../disk root/disk
for share in "$@"; do
    mkdir -p "root${share##*=}"
    mount --bind -o ro "${share%=*}" "root${share##*=}"
done

pivot_root root root/outside
cd /
hash -r
umount --lazy /outside
rmdir /outside

hostname sandbox
echo '127.0.0.1 localhost sandbox' >/etc/hosts
: >/etc/resolv.conf
ip link set lo up
touch /run/sandbox

echo "$pid"
# A shell that waits for a child also reaps the orphans that the first process inherits.
cat >/dev/null
exit
