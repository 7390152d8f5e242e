use std::path::PathBuf;
use std::process::Command;

use redis::{Client, Connection, FromRedisValue};
use tempfile::TempDir;

use super::{Server, free_port};

/// A real `redis-server` on a loopback port and a unix socket.
pub struct Redis {
    pub server: Server,
    command: Command,
    folder: TempDir,
}

impl Redis {
    pub fn start() -> Self {
        Self::with("")
    }

    /// With more lines of configuration.
    pub fn with(configuration: &str) -> Self {
        let (folder, port) = (TempDir::new().unwrap(), free_port());
        let socket = folder.path().join("socket");
        let base = format!("bind 127.0.0.1\nport {port}\nunixsocket {}\nsave \"\"\n", socket.display());
        std::fs::write(folder.path().join("redis.conf"), base + configuration).unwrap();
        let mut command = Command::new("redis-server");
        command.arg("redis.conf").current_dir(folder.path());
        if configuration.starts_with("sentinel ") {
            command.arg("--sentinel");
        }
        Self { server: Server::start(&mut command, port, &folder.path().join("log")), command, folder }
    }

    /// Kills it if it is running, and starts it again, empty.
    pub fn restart(&mut self) {
        self.server.stop();
        self.server = Server::start(&mut self.command, self.server.port, &self.folder.path().join("log"));
    }

    pub fn url(&self) -> String {
        format!("redis://127.0.0.1:{}", self.server.port)
    }

    pub fn socket(&self) -> PathBuf {
        self.folder.path().join("socket")
    }

    pub fn connect(&self) -> Connection {
        Client::open(self.url()).unwrap().get_connection().unwrap()
    }

    /// A command whose words are split at spaces.
    #[track_caller]
    pub fn ask<T: FromRedisValue>(&self, line: &str) -> T {
        redis::Cmd::new().arg(line.split(' ').collect::<Vec<_>>()).query(&mut self.connect()).unwrap()
    }

    pub fn keys(&self) -> Vec<String> {
        self.ask("KEYS *")
    }
}
