//! Links against the installed libpam, so that building needs no development package.

use std::{env, fs, io, path::PathBuf};

fn main() -> io::Result<()> {
    // pam-bindings asks for `-lpam`, a name that only the development package provides.
    let out = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    fs::write(out.join("libpam.so"), "INPUT(-l:libpam.so.0)\n")?;
    println!("cargo::rustc-link-search=native={}", out.display());
    // Thread-local destructors and the panic hook must not outlive their code after `dlclose`.
    println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    println!("cargo::rerun-if-changed=build.rs");
    Ok(())
}
