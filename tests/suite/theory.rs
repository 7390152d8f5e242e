//! Formulas that the numbers must obey, in virtual time.

use stampede::metric::Metric::*;

use crate::support::{simulate, stampede};

#[test]
fn an_unprotected_burst_drains_one_round_of_connections_at_a_time() {
    for (requests, connections, query_ms) in [(5000_u32, 200, 100), (1001, 100, 37), (3, 10, 250)] {
        let text = format!(
            "load.requests = {requests}\ndb = {{ connections = {connections}, latency = '{query_ms}ms' }}\n[strategy.none]"
        );
        let none = simulate(&text);
        let last_answer_ms = f64::from(requests.div_ceil(connections) * query_ms);
        assert_eq!([none.get(DbHits), none.get(DbPeak), none.get(Loaded)], [f64::from(requests); 3]);
        assert!((last_answer_ms..last_answer_ms + 1.0).contains(&none.get(MaxMs)), "{}", none.get(MaxMs));
    }
}

#[test]
fn an_unprotected_steady_load_makes_rate_times_query_time_queries() {
    for (rate, query_ms) in [(2000.0, 100.0), (500.0, 400.0), (20_000.0, 50.0)] {
        for (shape, tolerance) in [("constant", 0.01), ("poisson", 0.05)] {
            let none = simulate(&format!(
                "trials = 20\nload = {{ shape = '{shape}', rate = {rate}, duration = '1s' }}
                 db = {{ connections = 100000, latency = '{query_ms}ms' }}\n[strategy.none]"
            ));
            let ratio = none.mean(DbHits) / (rate * query_ms / 1e3);
            assert!((ratio - 1.0).abs() <= tolerance, "{shape} at {rate}: {ratio}");
        }
    }
}

#[test]
fn a_short_lock_lets_one_rebuild_in_each_time_it_runs_out() {
    // The period is the lock's TTL, rounded up to the next retry.
    for (query_ms, lock_ms, retry_ms, rebuilds) in
        [(100, 30, 1, 4), (500, 110, 1, 5), (500, 110, 100, 3), (100, 150, 1, 1)]
    {
        let mutex = simulate(&format!(
            "load.requests = 100\ndb.latency = '{query_ms}ms'
             strategy.mutex = {{ lock_ttl = '{lock_ms}ms', retry = '{retry_ms}ms' }}"
        ));
        assert_eq!([mutex.get(DbHits), mutex.get(RebuildPeak)], [f64::from(rebuilds); 2], "{lock_ms} ms of {query_ms}");
        assert_eq!(mutex.get(LostLocks), if rebuilds > 1 { rebuilds.into() } else { 0.0 });
    }
}

#[test]
fn a_short_lease_never_fills() {
    let lease =
        simulate("load = { requests = 1000, timeout = '2s' }\nstrategy.lease = { lock_ttl = '30ms', retry = '5ms' }");
    assert_eq!(lease.0.median(RecoveryMs), None);
    assert_eq!(lease.get(Loaded) + lease.get(Timeouts), 1000.0);
    assert!(lease.get(DbHits) > 50.0);
}

#[test]
fn xfetch_makes_e_to_the_inverse_beta_rebuilds_an_expiry() {
    for beta in [0.5_f64, 1.0, 2.0, 4.0] {
        let xfetch = simulate(&format!(
            "trials = 400\nload = {{ shape = 'poisson', rate = 2000, duration = '{}ms' }}
             db.connections = 100000\nstrategy.xfetch.beta = {beta}",
            beta * 1300.0 + 200.0
        ));
        let ratio = xfetch.mean(DbHits) / (1.0 / beta).exp();
        assert!((0.85..1.15).contains(&ratio), "beta {beta}: {ratio}");
    }
}

#[test]
fn xfetch_gets_its_lead_in_without_being_asked() {
    let ran = stampede("run --engine sim --strategy xfetch --rate 20000 --db-latency 800ms").run().exits(0);
    assert!((1.0..=15.0).contains(&ran.metric("xfetch.db_hits")), "{}", ran.stdout);
}

#[test]
fn xfetch_does_nothing_for_a_lone_burst() {
    assert_eq!(simulate("[strategy.xfetch]").get(DbHits), 5000.0);
}

#[test]
fn singleflight_makes_one_query_an_instance() {
    assert_eq!(simulate("load.instances = 7\n[strategy.singleflight]").get(DbHits), 7.0);
}
