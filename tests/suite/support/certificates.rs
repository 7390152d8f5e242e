use std::process::Command;

use tempfile::TempDir;

use super::server::output_of;

/// A new CA, with `ca.crt`, and a `server` and a `client` pair (`.crt`, `.key`) for loopback.
pub struct Certificates(TempDir);

impl Certificates {
    pub fn new() -> Self {
        let folder = TempDir::new().unwrap();
        let make = |name: &str, more: &str| {
            let line = format!(
                "req -x509 -days 2 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 \
                 -subj /CN={name} -keyout {name}.key -out {name}.crt {more}"
            );
            output_of(Command::new("openssl").args(line.split_whitespace()).current_dir(&folder));
        };
        make("ca", "");
        let leaf = "-CA ca.crt -CAkey ca.key -addext basicConstraints=CA:FALSE \
                    -addext subjectAltName=IP:127.0.0.1,DNS:localhost";
        make("server", leaf);
        make("client", leaf);
        Self(folder)
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }
}
