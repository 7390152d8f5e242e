//! Queries a second through `run --db`, beside `pgbench` on the same server.

use std::process::Command;

use crate::measure::{Target, median_of, report};
use crate::support::{Sql, output_of, stampede};

/// It finds no row and nothing is cached, so every request makes it.
const QUERY: &str = "SELECT id FROM items WHERE id = 7";

pub fn run() {
    let sql = Sql::postgres();
    let script = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&script, QUERY).unwrap();
    let ratio = median_of(3, || {
        let peer = output_of(
            Command::new("pgbench")
                .args("-n -M prepared -c 20 -t 5000 -f".split(' '))
                .arg(script.path())
                .arg(sql.url()),
        );
        let peer: f64 = peer.split("tps = ").nth(1).unwrap().split(' ').next().unwrap().parse().unwrap();
        let load =
            "--requests 100000 --set db.connections=20 --set cache.null_ttl=0s --set load.timeout=5m --set reruns=0";
        let ran = stampede(&format!("run --strategy none --db {} --query '{QUERY}' {load}", sql.url())).run();
        assert_eq!(ran.metric("none.loaded"), 1e5);
        ran.metric("none.achieved_rate") / peer
    });
    report("queries on 20 connections, against pgbench", ratio, "x", Target::None);
}
