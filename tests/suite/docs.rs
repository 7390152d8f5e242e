//! The `console` blocks of the docs: each command is run, and must print the lines shown under it.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use crate::support::{blocks, stampede};

fn pages() -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let docs = fs::read_dir(root.join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let pages =
        docs.filter(|path| path.extension().is_some_and(|ending| ending == "md")).chain([root.join("README.md")]);
    pages.map(|path| (path.clone(), fs::read_to_string(path).unwrap())).collect()
}

#[test]
fn every_transcript_is_what_the_command_prints() {
    let mut commands = 0;
    for (path, page) in pages() {
        let folder = stampede("--version").run();
        for transcript in blocks(&page, "console").concat().replace("\\\n", "").split("$ stampede ").skip(1) {
            let (line, shown) = transcript.split_once('\n').unwrap();
            let (line, code) = line.split_once("# exits ").unwrap_or((line, "0"));
            println!("{}: {line}", path.display());
            let line =
                line.replace("results/reference", concat!("'", env!("CARGO_MANIFEST_DIR"), "'/results/reference"));
            let ran = folder.then(&line).run().exits(code.parse().unwrap());
            shown.lines().filter(|line| line.trim() != "...").fold(ran, |ran, line| ran.prints(line));
            commands += 1;
        }
    }
    assert!(commands > 10);
}

#[test]
fn every_link_leads_to_a_file() {
    for (path, page) in pages() {
        for link in page.split("](").skip(1).map(|rest| rest.split([')', '#']).next().unwrap()) {
            assert!(link.starts_with("https://") || path.with_file_name(link).exists(), "{link} in {}", path.display());
        }
    }
}

#[test]
fn every_metric_and_scenario_key_is_documented() {
    for metric in stampede::metric::Metric::ALL {
        assert!(include_str!("../../docs/metrics.md").contains(&format!("`{metric}`")), "{metric}");
    }
    let manual = [include_str!("../../docs/scenarios.md"), include_str!("../../docs/strategies.md")].concat();
    let schema: Value = serde_json::from_str(&stampede("schema").run().stdout).unwrap();
    let keys = keys_in(&schema);
    assert!(keys.len() > 40);
    for key in keys {
        assert!([format!("`{key}`"), format!("[{key}")].iter().any(|word| manual.contains(word)), "{key}");
    }
}

fn keys_in(schema: &Value) -> Vec<&String> {
    let own = schema["properties"].as_object().into_iter().flat_map(|keys| keys.keys());
    own.chain(schema.as_object().into_iter().flat_map(|parts| parts.values()).flat_map(keys_in)).collect()
}
