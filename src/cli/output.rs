//! Where reports go: stdout, the files that were asked for, and `results/`.

use std::fs;
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use super::{Failure, say};
use crate::report::Format;
use crate::result::RunResult;

const RESULTS: &str = "results";

#[derive(clap::Args)]
#[command(next_help_heading = "Output")]
pub struct OutputFlags {
    /// What goes to stdout
    #[arg(long, value_enum, default_value_t = Format::Text)]
    format: Format,
    /// Also write this file, in the format of its extension; repeatable
    #[arg(long, value_name = "FILE")]
    out: Vec<PathBuf>,
}

/// Places that were found writable before the work began.
pub struct Outputs {
    stdout: Format,
    files: Vec<(PathBuf, Format)>,
}

impl OutputFlags {
    pub fn prepare(&self) -> Result<Outputs, Failure> {
        let prepare = |path: &PathBuf| {
            let refuse = |cause: String| Failure::Input(format!("cannot write --out {}: {cause}", path.display()));
            let endings: Vec<&str> = Format::ENDINGS.iter().map(|&(ending, _)| ending).collect();
            let format = Format::of_file(path)
                .ok_or_else(|| refuse(format!("its name must end in one of {}", endings.join(", "))))?;
            if fs::metadata(path).is_ok_and(|found| !found.is_file() || found.permissions().readonly()) {
                return Err(refuse("it is read-only, or not a plain file".to_owned()));
            }
            let path = fs::canonicalize(path).unwrap_or_else(|_| path.clone());
            draft_beside(&path)
                .map_err(|error| refuse(format!("{}. Its folder must exist and be writable", error.kind())))?;
            Ok((path, format))
        };
        Ok(Outputs { stdout: self.format, files: self.out.iter().map(prepare).collect::<Result<_, _>>()? })
    }

    /// As [`Self::prepare`], for a command that measures, and so must be able to save its result.
    pub fn prepare_to_save(&self) -> Result<Outputs, Failure> {
        let outputs = self.prepare()?;
        if !outputs.has_json() {
            let folder = if Path::new(RESULTS).exists() { RESULTS } else { "." };
            draft_beside(&Path::new(folder).join("result")).map_err(|error| {
                Failure::Input(format!(
                    "cannot save the result in ./{RESULTS}: {}. Give --out FILE.json in a writable folder",
                    error.kind()
                ))
            })?;
        }
        Ok(outputs)
    }
}

impl Outputs {
    /// Prints and writes every report. One that fails does not keep the others from being written.
    pub fn deliver(&self, render: impl Fn(Format, bool) -> String) -> Result<(), Failure> {
        let printed = print(&render(self.stdout, wants_colour()));
        let written = self.files.iter().map(|(path, format)| {
            let replace = || Ok(draft(path, &render(*format, false))?.persist(path).map(drop)?);
            replace().map_err(|error: io::Error| Failure::Run(format!("cannot write {}: {error}", path.display())))
        });
        written.fold(printed, Result::and)
    }

    /// Delivers a run's reports, and saves its result under a new name unless a file takes it.
    pub fn deliver_and_save(&self, result: &RunResult) -> Result<(), Failure> {
        let delivered = self.deliver(|format, colour| format.render(result, colour));
        if !self.has_json() {
            let path = save(result)
                .map_err(|error| Failure::Run(format!("cannot save the result in ./{RESULTS}: {error}")))?;
            say(&format!("Saved {}", path.display()));
        }
        delivered
    }

    fn has_json(&self) -> bool {
        self.files.iter().any(|&(_, format)| format == Format::Json)
    }
}

pub fn wants_colour() -> bool {
    io::stdout().is_terminal() && std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
}

/// A reader that has left, as `head` does, is not a failure.
pub fn print(text: &str) -> Result<(), Failure> {
    let mut stdout = io::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Failure::Run(format!("cannot write to stdout: {error}")))
        }
        _ => Ok(()),
    }
}

fn save(result: &RunResult) -> io::Result<PathBuf> {
    fs::create_dir_all(RESULTS)?;
    let name: String = result.name.chars().take(48).map(|c| if c.is_alphanumeric() { c } else { '-' }).collect();
    let time = result.started.replace(['-', ':'], "");
    let path = |suffix: &str| Path::new(RESULTS).join(format!("{name}-{time}{suffix}.json"));
    let mut target = path("");
    let mut file = draft(&target, &Format::Json.render(result, false))?;
    for copy in 2.. {
        match file.persist_noclobber(&target) {
            Ok(_) => break,
            Err(refused) if refused.error.kind() == io::ErrorKind::AlreadyExists => file = refused.file,
            Err(refused) => return Err(refused.error),
        }
        target = path(&format!("-{copy}"));
    }
    Ok(target)
}

/// A whole file under a temporary name, so that renaming it is all that is left to do.
fn draft(path: &Path, text: &str) -> io::Result<NamedTempFile> {
    let mut file = draft_beside(path)?;
    file.as_file_mut().write_all(text.as_bytes())?;
    file.as_file().sync_data()?;
    Ok(file)
}

fn draft_beside(path: &Path) -> io::Result<NamedTempFile> {
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."));
    // Opened here, to get the permissions of an ordinary file and not those of a private one.
    tempfile::Builder::new().prefix(".stampede-").make_in(folder, |path| fs::File::create_new(path))
}
