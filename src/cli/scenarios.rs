use super::Failure;
use super::output::print;
use crate::scenario::shipped;
use crate::words;

/// List the shipped scenarios, or print one to start from
#[derive(clap::Args)]
#[command(after_help = "Examples:\n  stampede scenarios\n  stampede scenarios hot-key > mine.toml")]
pub struct Args {
    /// The one to print
    name: Option<String>,
}

pub fn execute(args: Args) -> Result<(), Failure> {
    let Some(name) = args.name else {
        return print(
            &shipped::ALL
                .iter()
                .map(|shipped| format!("{:19}{}\n", shipped.name, shipped.summary()))
                .collect::<String>(),
        );
    };
    let shipped = shipped::find(&name).ok_or_else(|| {
        let advice = words::suggest(&name, shipped::ALL.iter().map(|shipped| shipped.name));
        Failure::Input(format!("no shipped scenario is called `{name}`. {advice}"))
    })?;
    print(shipped.text)
}
