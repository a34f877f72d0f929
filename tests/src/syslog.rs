//! Stands in for the system's logger.

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixDatagram;
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::Duration;

/// Collects what is sent to a socket.
pub struct Syslog {
    socket: UnixDatagram,
    text: Mutex<String>,
}

impl Syslog {
    /// Listens at `path`, in place of any earlier listener.
    pub fn listen(path: &Path) -> Arc<Self> {
        let _ = fs::remove_file(path);
        let socket = UnixDatagram::bind(path).unwrap();
        socket.set_nonblocking(true).unwrap();
        fs::set_permissions(path, Permissions::from_mode(0o666)).unwrap();
        let text = Mutex::default();
        let syslog = Arc::new(Self { socket, text });
        // Senders block once the socket's short queue is full, so it is emptied in the background.
        let weak = Arc::downgrade(&syslog);
        thread::spawn(move || {
            while weak.upgrade().map(|syslog| syslog.collect()).is_some() {
                thread::sleep(Duration::from_millis(20));
            }
        });
        syslog
    }

    /// Every message sent so far, one per line.
    pub fn text(&self) -> String {
        self.collect();
        self.text.lock().unwrap().clone()
    }

    fn collect(&self) {
        let mut text = self.text.lock().unwrap();
        let mut buffer = [0; 8192];
        while let Ok(length) = self.socket.recv(&mut buffer) {
            text.push_str(String::from_utf8_lossy(&buffer[..length]).trim_end());
            text.push('\n');
        }
    }
}
