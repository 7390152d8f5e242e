use std::path::PathBuf;
use std::process::Command;

use tempfile::TempDir;

use super::{Server, free_port};

/// A real nginx of one process on a loopback port, with a cache zone called `zone`.
pub struct Nginx {
    pub server: Server,
    folder: TempDir,
}

impl Nginx {
    /// `directives` go inside its `server` block.
    pub fn with(directives: &str) -> Self {
        Self::listening("", directives)
    }

    /// `options` follow the address in its `listen` directive.
    pub fn listening(options: &str, directives: &str) -> Self {
        let (folder, port) = (TempDir::new().unwrap(), free_port());
        let drafts =
            ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"].map(|kind| format!("{kind}_temp_path {kind};"));
        let configuration = format!(
            "daemon off; master_process off; pid pid; error_log stderr;
             events {{ worker_connections 16000; }}
             http {{
               {} access_log off; keepalive_requests 1000000000; proxy_cache_path cache keys_zone=zone:1m;
               server {{ listen 127.0.0.1:{port} backlog=4096 {options}; {directives} }}
             }}",
            drafts.concat()
        );
        std::fs::write(folder.path().join("nginx.conf"), configuration).unwrap();
        rlimit::increase_nofile_limit(16_000).unwrap();
        let mut command = Command::new("nginx");
        command.args(["-e", "stderr", "-c", "nginx.conf", "-p"]).arg(folder.path());
        Self { server: Server::start(&mut command, port, &folder.path().join("log")), folder }
    }

    pub fn url(&self) -> String {
        format!("http://127.0.0.1:{}/item/1", self.server.port)
    }

    /// Of a file that a directive names by a relative path.
    pub fn path(&self, name: &str) -> PathBuf {
        self.folder.path().join(name)
    }
}
