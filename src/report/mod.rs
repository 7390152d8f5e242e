//! One file a format. Every report is a pure function of a result.

mod histogram;
mod overview;
mod table;
mod text;

use std::path::Path;

use clap::ValueEnum;

use crate::result::RunResult;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Format {
    Text,
    Json,
}

impl Format {
    /// The endings of file names, and the format that each picks. The first that fits counts.
    pub const ENDINGS: &[(&str, Self)] = &[(".txt", Self::Text), (".json", Self::Json)];

    pub fn of_file(path: &Path) -> Option<Self> {
        let name = path.file_name()?.to_string_lossy().to_lowercase();
        Self::ENDINGS.iter().find(|(ending, _)| name.ends_with(ending)).map(|&(_, format)| format)
    }

    /// Only text takes colour.
    pub fn render(self, result: &RunResult, colour: bool) -> String {
        match self {
            Self::Text => text::render(result, colour),
            Self::Json => json(result),
        }
    }
}

fn json(document: &impl serde::Serialize) -> String {
    serde_json::to_string_pretty(document).expect("results have only text keys") + "\n"
}
