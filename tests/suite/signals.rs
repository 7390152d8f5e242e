//! However a run ends, its private server goes with it.

use std::path::Path;

use tempfile::TempDir;

use crate::support::{Ran, stampede, wait_until};

/// `quick` is over in a moment, and `slow` sleeps for ten minutes.
const SCENARIO: &str = r#"
[load]
requests = 20
timeout = "10m"
[db]
latency = "300ms"
[strategy.quick]
kind = "none"
[strategy.slow]
kind = "mutex"
retry = "10m"
"#;

/// Signals a run during its second contender, and waits for its server and its folder to go.
fn signalled(signal: &str) -> Ran {
    let temporary = TempDir::new().unwrap();
    let running =
        stampede("run s.toml --set reruns=0").file("s.toml", SCENARIO).env("TMPDIR", temporary.path()).start();
    let mut server = wait_until("the private server", || connect(temporary.path()));
    let is_in_second_trial = |keys: Vec<String>| keys.iter().any(|key| key.ends_with(":2:0"));
    wait_until("the second trial", || {
        is_in_second_trial(redis::cmd("KEYS").arg("*").query(&mut server).unwrap()).then_some(())
    });
    let (_, port): (String, u16) = redis::cmd("CONFIG").arg(&["GET", "port"]).query(&mut server).unwrap();
    assert_eq!(port, 0, "a private server is reached only by its socket");

    running.signal(signal);
    let ran = running.wait();
    wait_until("the server to end", || redis::cmd("PING").exec(&mut server).err());
    wait_until("its folder to go", || (temporary.path().read_dir().unwrap().count() == 0).then_some(()));
    ran
}

fn connect(temporary: &Path) -> Option<redis::Connection> {
    let folder = temporary.read_dir().unwrap().next()?.unwrap().path();
    redis::Client::open(format!("unix://{}/socket", folder.display())).unwrap().get_connection().ok()
}

#[test]
fn an_interrupt_saves_what_finished() {
    for signal in ["INT", "TERM"] {
        let ran = signalled(signal).exits(130).prints("The run is incomplete");
        assert_eq!(ran.result()["complete"], false);
        assert_eq!(ran.metric("quick.answered"), 20.0);
        assert!(ran.trial("slow").is_null());
    }
}

#[test]
fn kill_9_leaves_no_server_and_no_result() {
    assert!(signalled("KILL").saved().is_empty());
}
