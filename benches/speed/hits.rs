//! The hit path on a real server, beside `redis-benchmark` on the same one.

use std::process::Command;

use stampede::scenario::Kind;
use strum::VariantNames;

use crate::measure::{Target, median, median_of, report};
use crate::support::{Redis, output_of, stampede};

const ROUNDS: usize = 9;
/// Nothing expires, and nothing times out however far behind the load falls.
pub const ALL_HITS: &str =
    "--set load.shape=constant --set cache.first_expiry=1h --set load.timeout=10m --set reruns=0";

pub fn run() {
    let redis = Redis::start();
    ceiling(&redis);
    latency(&redis);
    other_inputs(&redis);
}

struct Peer {
    rate: f64,
    p50_ms: f64,
}

fn redis_benchmark(redis: &Redis, value_bytes: usize, flags: &str) -> Peer {
    redis.ask::<()>(&format!("SET key:__rand_int__ {}", ".".repeat(value_bytes)));
    peer(redis, &format!("-t get {flags}"))
}

/// The peer on keys like ours, whose longer names and TTLs cost the server more.
fn on_keys_like_ours(redis: &Redis, keys: usize, requests: usize) -> f64 {
    let flags = format!("-r {keys} -c 4 -P 256 -n");
    peer(redis, &format!("{flags} {} SET stampede:like:__rand_int__ {} EX 60", (keys * 10).max(2000), ".".repeat(256)));
    peer(redis, &format!("{flags} {requests} GET stampede:like:__rand_int__")).rate
}

fn peer(redis: &Redis, flags: &str) -> Peer {
    let flags = format!("-h 127.0.0.1 -p {} --csv {flags}", redis.server.port);
    let output = output_of(Command::new("redis-benchmark").args(flags.split(' ')));
    let column =
        |index: usize| output.lines().last().unwrap().split(',').nth(index).unwrap().trim_matches('"').parse().unwrap();
    Peer { rate: column(1), p50_ms: column(4) }
}

/// Asks for far more than any machine can do, and sees what comes out.
fn hit_rate(redis: &Redis, kind: &str, requests: usize, flags: &str) -> f64 {
    let (url, millis) = (redis.url(), requests.div_ceil(10_000));
    let ran =
        stampede(&format!("run --redis {url} --strategy {kind} --rate 1e7 --duration {millis}ms {ALL_HITS} {flags}"))
            .run();
    assert_eq!(ran.metric(&format!("{kind}.fresh")), ran.metric(&format!("{kind}.requests")));
    ran.metric(&format!("{kind}.achieved_rate"))
}

/// Each round measures everything once, and ratios are taken within a round.
fn ceiling(redis: &Redis) {
    let round = |_| {
        let peer = redis_benchmark(redis, 256, "-c 4 -P 256 -n 3000000").rate;
        [peer].into_iter().chain(Kind::VARIANTS.iter().map(|kind| hit_rate(redis, kind, 3_000_000, ""))).collect()
    };
    let rounds: Vec<Vec<f64>> = (0..ROUNDS).map(round).collect();
    let typical = |figure: &dyn Fn(&Vec<f64>) -> f64| median(rounds.iter().map(figure));
    report("redis-benchmark -c 4 -P 256", typical(&|round| round[0]), "/s", Target::None);
    report("none, all hits", typical(&|round| round[1]), "/s", Target::None);
    report("  against redis-benchmark", typical(&|round| round[1] / round[0]), "x", Target::AtLeast(0.75));
    for (index, kind) in Kind::VARIANTS.iter().enumerate().skip(1) {
        report(
            &format!("{kind}, against none"),
            typical(&|round| round[index + 1] / round[1]),
            "x",
            Target::AtLeast(0.8),
        );
    }
}

fn latency(redis: &Redis) {
    let peer = median_of(ROUNDS, || redis_benchmark(redis, 256, "-c 1 -n 20000").p50_ms);
    let line = format!("run --redis {} --strategy none --rate 20000 --duration 1s {ALL_HITS}", redis.url());
    let own = median_of(ROUNDS, || stampede(&line).run().metric("none.p50_ms"));
    report("p50 of redis-benchmark -c 1", peer, "ms", Target::None);
    report("p50 at 20,000 hits a second", own, "ms", Target::AtMost(((peer + 0.15) * 1e3).round() / 1e3));
}

fn other_inputs(redis: &Redis) {
    for (bytes, requests, depth) in
        [(16, 3_000_000, 256), (4096, 500_000, 256), (65_536, 50_000, 16), (1 << 20, 10_000, 4)]
    {
        let ratio = median_of(5, || {
            let peer = redis_benchmark(redis, bytes, &format!("-c 4 -P {depth} -n {requests}")).rate;
            hit_rate(redis, "none", requests, &format!("--set cache.value_bytes={bytes}")) / peer
        });
        report(&format!("values of {bytes} B, against redis-benchmark -c 4 -P {depth}"), ratio, "x", Target::None);
    }
    for keys in [1, 100, 100_000] {
        let own = || hit_rate(redis, "none", 2_000_000, &format!("--set load.keys={keys}"));
        let ratio = median_of(ROUNDS, || own() / on_keys_like_ours(redis, keys, 2_000_000));
        report(&format!("{keys} keys with TTLs, against redis-benchmark on as many"), ratio, "x", Target::None);
    }
}
