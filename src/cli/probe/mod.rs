//! `stampede probe`, with a file for each group of its flags.

mod backend;
mod expiry;
mod request;
mod scenario;

use std::cell::{Cell, RefCell};
use std::rc::Rc;
use std::time::Duration;

use tokio::runtime::Runtime;

use crate::cli::Failure;
use crate::cli::output::OutputFlags;
use crate::cli::progress::Interrupt;
use crate::cli::run::measure;
use crate::cli::scenario_flags::{ScenarioFlags, command_line};
use crate::engine::real_time;
use crate::probe::{Connections, Message, Patience, Probe, Target};
use crate::result::{EngineInfo, EngineKind, ProbeInfo, RunResult, Trial};
use crate::runner::{Stop, TrialMaker, Watcher};
use crate::scenario::Overrides;
use crate::time::Time;
use crate::words::count;
use backend::BackendFlags;
use expiry::ExpiryFlags;
use request::{RequestFlags, targets};
use scenario::{CONTENDER, Circumstances};

/// For the event loop, Redis, commands and reports.
const SPARE_FILES: usize = 32;
/// Past this many queries at once, the built-in backends can let the rest wait for a free file.
const QUERIES_THAT_MUST_FIT: usize = 1000;
const INTERRUPT_POLL: Duration = Duration::from_millis(50);

/// Fire a stampede at your own HTTP service, and count what reaches its backend
#[derive(clap::Args)]
#[command(after_help = "\
Examples:
  stampede probe http://localhost:8080/item/1 --cold --origin 9000 --check 'service.db_hits <= 1'
  stampede probe http://localhost:8081/item/1 http://localhost:8082/item/1 \\
      --redis redis://localhost --expire-key item:1 --count-metric db_queries_total \\
      --count-url http://localhost:8081/metrics --count-url http://localhost:8082/metrics
  stampede probe http://localhost:8080/item/1 --before ./purge.sh --count-command ./queries.sh \\
      --slow-proxy 5433=localhost:5432 --db-latency 300ms

Any error or timeout fails the run, unless you give a check on service.errors or service.timeouts.
Probe only services that are yours to load.")]
#[command(
    mut_arg("instances", |arg| arg.hide(true)),
    mut_arg("requests", |arg| arg.help("The size of a burst [load.requests; default: 200]")),
    mut_arg("db_latency", |arg| arg.help("The delay of --origin and --slow-proxy [db.latency; default: 100ms]")),
    mut_arg("trials", |arg| arg.help("How often the service is measured [trials]")),
    mut_arg("set", |arg| arg.help("Set a key of the load or the origin, such as load.timeout=30s; repeatable")),
    mut_arg("check", |arg| arg.help("Exit 1 unless this holds, such as 'service.db_hits <= 1'; repeatable"))
)]
pub struct Args {
    /// What to request: one URL for each instance of the service
    #[arg(value_name = "URL", required = true)]
    urls: Vec<String>,
    /// Wait for this health check to answer 2xx, as well as for each URL's port
    #[arg(long, value_name = "URL")]
    ready_url: Option<String>,
    /// How long to wait for the service to be ready
    #[arg(long, value_name = "D", default_value = "30s", allow_hyphen_values = true, value_parser = up_to_a_day)]
    ready_timeout: Time,
    /// The most requests under way at once [default: the whole burst, or a second of a steady load]
    #[arg(long, value_name = "N", allow_hyphen_values = true)]
    #[arg(value_parser = clap::value_parser!(u32).range(1..=i64::from(Connections::LIMIT)))]
    connections: Option<u32>,
    #[command(flatten)]
    expiry: ExpiryFlags,
    #[command(flatten)]
    backend: BackendFlags,
    #[command(flatten)]
    request: RequestFlags,
    #[command(flatten)]
    scenario: ScenarioFlags,
    #[command(flatten)]
    output: OutputFlags,
}

pub fn up_to_a_day(text: &str) -> Result<Time, String> {
    let time = text.parse()?;
    if (Time::millis(1)..=Time::hours(24)).contains(&time) { Ok(time) } else { Err("give 1ms to 24h".to_owned()) }
}

pub fn execute(args: Args) -> Result<(), Failure> {
    let trust = args.request.trust().map_err(Failure::Input)?;
    let message = args.request.message().map_err(Failure::Input)?;
    let targets = targets(&args.urls, &message, &trust).map_err(Failure::Input)?;
    let health_check = args.ready_url.as_ref().map(|url| Target::new(url, &Message::default(), &trust));
    let health_check = health_check.transpose().map_err(Failure::Input)?;
    let (expiry, warm_up) = (args.expiry.expiry()?, args.expiry.warm_up());
    let counting = args.backend.counting(&trust).map_err(Failure::Input)?;
    let overrides = args.scenario.overrides()?;
    let scenario =
        Circumstances { instances: targets.len(), is_warmed: warm_up > 0, expiry: &expiry, backend: &args.backend }
            .scenario(&overrides)?;
    let connections = Connections::plan(&scenario, args.connections);
    make_room(connections, targets.len(), args.backend.files_per_query())?;
    let outputs = args.output.prepare_to_save()?;

    let interrupt = Interrupt::install()?;
    let runtime = real_time::runtime()?;
    let (counter, proxies) = runtime.block_on(args.backend.start(counting, scenario.db.latency))?;
    let info = ProbeInfo {
        method: message.method.to_string(),
        urls: targets.iter().map(|target| target.label.clone()).collect(),
        expiry: expiry.describe(),
        counter: counter.describe(),
        slow_proxy: !proxies.is_empty(),
    };
    let engine = EngineInfo { kind: EngineKind::Probe, server: None, database: None };
    let result = RunResult::begin("probe", args.shown(&overrides), engine, &scenario, [CONTENDER]);
    let probe = Probe {
        patience: Patience { in_all: args.ready_timeout, each_try: scenario.load.timeout },
        scenario,
        service: Rc::new(args.request.service(targets)),
        connections,
        health_check,
        warm_up,
        expiry,
        counter: Rc::new(counter),
        proxies,
        settle: args.backend.settle,
        rebuild_time: Cell::new(args.backend.rebuild_time.unwrap_or_default()),
    };
    measure(RunResult { probe: Some(info), ..result }, &mut Prober { probe, runtime }, &outputs, interrupt)
}

impl Args {
    /// The command again, with placeholders where it may hold secrets.
    fn shown(&self, overrides: &Overrides) -> String {
        let own = vec![
            ("--ready-url", self.ready_url.as_ref().map(|_| "URL".to_owned())),
            ("--connections", self.connections.map(|most| most.to_string())),
        ];
        let flags = [self.expiry.shown(), self.backend.shown(), self.request.shown(), own].concat();
        let flags = flags.iter().filter_map(|(flag, value)| Some([*flag, value.as_ref()?])).flatten();
        let words = ["probe"].into_iter().chain(self.urls.iter().map(|_| "URL")).chain(flags);
        command_line(&words.filter(|word| !word.is_empty()).collect::<Vec<_>>(), overrides)
    }
}

/// Raises the open-file limit to what the connections need.
fn make_room(connections: Connections, instances: usize, files_per_query: usize) -> Result<(), Failure> {
    let most = count(connections.most as f64);
    if connections.most > Connections::LIMIT as usize {
        return Err(Failure::Input(format!(
            "a burst of {most} needs as many connections, and the limit is {}: lower --requests, or set --connections",
            count(Connections::LIMIT.into())
        )));
    }
    // Connections that are used again stay open, and each instance may in turn have held them all.
    let own = SPARE_FILES + connections.most * if connections.are_single_use { 1 } else { instances };
    let needed = own + files_per_query * connections.most.min(QUERIES_THAT_MUST_FIT);
    let limit = rlimit::increase_nofile_limit((own + files_per_query * connections.most) as u64)
        .map_err(|error| Failure::Run(format!("cannot raise the open-file limit: {error}")))?;
    if limit < needed as u64 {
        return Err(Failure::Run(format!(
            "{most} connections need {} open files, and the limit cannot be raised past {}: raise the hard limit \
             (ulimit -Hn), or lower --requests or --connections",
            count(needed as f64),
            count(limit as f64)
        )));
    }
    Ok(())
}

struct Prober {
    probe: Probe,
    runtime: Runtime,
}

impl TrialMaker for Prober {
    fn make(&mut self, _: &str, trial: u32, watcher: &mut dyn Watcher) -> Result<Trial, Stop> {
        let watcher = RefCell::new(watcher);
        let is_interrupted = || watcher.borrow().is_interrupted();
        let mut progress = |counts| watcher.borrow_mut().progress(counts);
        let interruption = async {
            while !is_interrupted() {
                tokio::time::sleep(INTERRUPT_POLL).await;
            }
        };
        self.runtime.block_on(async {
            tokio::select! {
                // Ctrl-C also ends a command that is running, which is then not what went wrong.
                made = self.probe.trial(trial, &mut progress) => {
                    made.map_err(|error| if is_interrupted() { Stop::Interrupted } else { error.into() })
                }
                () = interruption => Err(Stop::Interrupted),
            }
        })
    }
}
