//! `stampede schema`, held against scenarios by an independent validator.

use serde_json::Value;
use stampede::scenario::shipped;

use crate::support::stampede;

fn schema() -> Value {
    serde_json::from_str(&stampede("schema").run().exits(0).stdout).unwrap()
}

fn validator() -> impl Fn(&str) -> Result<(), String> {
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.add_resource("urn:scenario", schema()).unwrap();
    let index = compiler.compile("urn:scenario", &mut schemas).unwrap();
    move |text| schemas.validate(&toml::from_str(text).unwrap(), index).map_err(|error| format!("{error:#}"))
}

#[test]
fn every_shipped_scenario_fits_it() {
    let validate = validator();
    for scenario in shipped::ALL {
        assert_eq!(validate(scenario.text), Ok(()), "{}", scenario.name);
    }
}

#[test]
fn mistakes_do_not_fit_it() {
    let validate = validator();
    for (text, cause) in [
        ("db.latncy = '1s'", "latncy"),
        ("db.latency = 200", "want string"),
        ("load.shape = 'spike'", "shape"),
        ("load.requests = -1", "requests"),
        ("strategy.mine.release = 'never'", "release"),
        ("event = [{ at = '1s' }]", "kind"),
    ] {
        assert!(validate(text).unwrap_err().contains(cause), "{text}");
    }
}

#[test]
fn it_offers_defaults_and_names_and_nothing_that_toml_cannot_hold() {
    let schema = schema();
    assert_eq!(schema["definitions"]["Db"]["properties"]["latency"]["default"], "100ms");
    assert!(schema["properties"]["strategy"]["properties"]["xfetch"].is_object());
    let text = schema.to_string();
    assert!(!text.contains("\"null\"") && !text.contains(":null"), "{text}");
}
