//! The JSON Schema that lets an editor complete and check a scenario.

use schemars::Schema;
use schemars::generate::SchemaSettings;
use schemars::transform::RecursiveTransform;
use serde_json::{Value, json};
use strum::VariantNames;

use super::{Kind, Scenario};

/// In draft 7, which editors know best.
pub fn schema() -> Value {
    let settings = SchemaSettings::draft07().with_transform(RecursiveTransform(without_null));
    let mut schema = settings.into_generator().into_root_schema_for::<Scenario>().to_value();
    // A table's name may be anything, and these are the ones to offer.
    let contenders = &mut schema["properties"]["strategy"];
    let contender = contenders["additionalProperties"].clone();
    contenders["properties"] = Kind::VARIANTS.iter().map(|&kind| (kind, contender.clone())).collect();
    if let Some(kind) = schema["definitions"]["Contender"]["properties"]["kind"].as_object_mut() {
        kind.shift_remove("default");
    }
    schema
}

/// TOML has no null: a key is unset by leaving it out.
fn without_null(schema: &mut Schema) {
    // A whole table's default would only repeat those of its keys.
    if schema.get("default").is_some_and(|default| default.is_null() || default.is_object()) {
        schema.remove("default");
    }
    for (keyword, null) in [("type", json!("null")), ("anyOf", json!({ "type": "null" }))] {
        if let Some(Value::Array(choices)) = schema.get_mut(keyword) {
            choices.retain(|choice| *choice != null);
        }
    }
}
