//! The terminal requests that the rig makes.

nix::ioctl_write_ptr_bad!(unlock, libc::TIOCSPTLCK, libc::c_int);
nix::ioctl_read_bad!(number, libc::TIOCGPTN, libc::c_uint);
nix::ioctl_write_ptr_bad!(set_size, libc::TIOCSWINSZ, libc::winsize);
nix::ioctl_read_bad!(count_unread, libc::FIONREAD, libc::c_int);
