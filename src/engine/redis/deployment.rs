//! Finds the one server that holds a key: alone, in a cluster or behind Sentinel.
//!
//! A run's keys all live on one shard, so every deployment comes down to one plain connection, and
//! a failover to making it again.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use redis::io::tcp::TcpSettings;
use redis::{
    Client, ClientTlsConfig, ConnectionAddr, ConnectionInfo, ErrorKind, IntoConnectionInfo, RedisConnectionInfo,
    RedisError, RedisResult, ServerErrorKind, TlsCertificates,
};

use super::node::{Node, PATIENCE};
use crate::engine::EngineError;
use crate::secret::redact_url;

pub const PAUSE_BETWEEN_TRIES: Duration = Duration::from_millis(100);

const URL_FORMS: &str = "write redis://[USER:PASSWORD@]HOST[:PORT][/DB], rediss://… for TLS, unix:///PATH or \
                         redis+sentinel://HOST:PORT[,HOST:PORT]/NAME, with any / ? # @ in a password percent-encoded";

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadAddress(String);

/// PEM files.
#[derive(Clone, Debug, Default)]
pub struct TlsFiles {
    pub ca: Option<PathBuf>,
    /// A certificate and its key.
    pub identity: Option<(PathBuf, PathBuf)>,
}

pub struct Deployment {
    label: String,
    /// The server that was named or, behind Sentinel, how to log in to the master.
    info: ConnectionInfo,
    certificates: Option<TlsCertificates>,
    sentinel: Option<Sentinel>,
    /// A cluster's other nodes, to ask when the named one is down.
    peers: RefCell<Vec<(String, u16)>>,
}

struct Sentinel {
    addresses: Vec<ConnectionInfo>,
    master: String,
}

impl Deployment {
    pub fn parse(url: &str, tls: &TlsFiles) -> Result<Self, BadAddress> {
        let label = redact_url(url.trim());
        let bad = || BadAddress(format!("`{label}` is not a Redis URL: {URL_FORMS}"));
        let (info, sentinel) = match url.trim().split_once("+sentinel://") {
            Some((scheme, rest)) => parse_sentinel(scheme, rest).map(|(info, sentinel)| (info, Some(sentinel))),
            None => url.trim().into_connection_info().ok().map(|info| (info, None)),
        }
        .ok_or_else(bad)?;
        let deployment =
            Self { label, info, certificates: read_certificates(tls)?, sentinel, peers: RefCell::default() };
        deployment.client(deployment.info.clone()).map_err(|error| {
            BadAddress(format!("cannot use these TLS files, which must be PEM and go with a rediss:// URL: {error}"))
        })?;
        Ok(deployment)
    }

    pub(super) fn socket(path: PathBuf) -> Self {
        let info = ConnectionAddr::Unix(path).into_connection_info().expect("an address needs no parsing");
        Self {
            label: "its private socket".to_owned(),
            info,
            certificates: None,
            sentinel: None,
            peers: RefCell::default(),
        }
    }

    /// Connects to the server that holds `key` now.
    pub async fn connect(&self, key: &str) -> RedisResult<Node> {
        if let Some(sentinel) = &self.sentinel {
            let master = first_success(sentinel.addresses.clone(), async |address| {
                let ask = redis::cmd("SENTINEL").arg("GET-MASTER-ADDR-BY-NAME").arg(&sentinel.master).take();
                let master: Option<(String, u16)> = self.open(address).await?.ask(&ask).await?;
                master.ok_or_else(|| (ErrorKind::InvalidClientConfig, "Sentinel knows no master of this name").into())
            });
            return self.open(self.at(master.await?)).await;
        }
        let peers = self.peers.borrow().iter().map(|peer| self.at(peer.clone())).collect();
        first_success([vec![self.info.clone()], peers].concat(), async |address| {
            self.follow_redirect(address, key).await
        })
        .await
    }

    /// Keeps trying for a few seconds, which lets a restart or a failover finish.
    pub(super) async fn connect_patiently(&self, key: &str) -> RedisResult<Node> {
        let started = Instant::now();
        loop {
            match self.connect(key).await {
                Err(_) if started.elapsed() < PATIENCE => tokio::time::sleep(PAUSE_BETWEEN_TRIES).await,
                outcome => return outcome,
            }
        }
    }

    /// Takes the reply to `CLUSTER NODES`, whose lines begin `ID HOST:PORT@BUS`.
    pub(super) fn learn_peers(&self, nodes: &str) {
        let peer = |line: &str| host_and_port(line.split([' ', '@']).nth(1)?);
        self.peers.replace(nodes.lines().filter_map(peer).collect());
    }

    /// What went wrong and what to do about it, free of any password.
    pub fn explain(&self, error: &RedisError) -> EngineError {
        let cure = match (error.kind(), error.code()) {
            (_, Some("READONLY")) => "It is a read-only replica: give the URL of the master",
            (_, Some("OOM")) => "Its memory is full: free some, or use another server",
            (_, Some("NOPERM")) => "Allow this user the keys and channels `stampede:*` and the command named",
            (ErrorKind::AuthenticationFailed, _) | (_, Some("NOAUTH" | "WRONGPASS")) => {
                "Check the user and password in the URL"
            }
            _ if error.is_timeout() => "It did not answer within 3 s: is it hung, or does it need rediss:// for TLS?",
            _ if error.to_string().contains("ertificate") => "Check --redis-ca, --redis-cert and --redis-key",
            _ if error.is_connection_dropped() && !error.is_connection_refusal() => {
                "It hung up: does it need rediss:// for TLS, or a client certificate (--redis-cert)?"
            }
            _ => "Check that it is running and that the URL is right",
        };
        EngineError(format!("cannot use Redis at {}: {}. {cure}", self.label, self.quote(error).trim_end_matches('.')))
    }

    /// The error's own words. A server that does not know a command echoes its arguments.
    pub(super) fn quote(&self, error: &RedisError) -> String {
        let text = match (error.code(), error.detail()) {
            (Some(code), Some(detail)) => format!("{code} {detail}"),
            _ => error.to_string(),
        };
        crate::words::printable(text.split(", with args beginning").next().unwrap_or_default())
    }

    async fn follow_redirect(&self, address: ConnectionInfo, key: &str) -> RedisResult<Node> {
        let mut node = self.open(address).await?;
        let Err(error) = node.ask::<redis::Value>(redis::cmd("GET").arg(key)).await else { return Ok(node) };
        match (error.kind(), error.redirect_node().and_then(|(address, _slot)| host_and_port(address))) {
            (ErrorKind::Server(ServerErrorKind::Moved), Some(owner)) => self.open(self.at(owner)).await,
            _ if error.code() == Some("WRONGTYPE") => Ok(node),
            _ => Err(error),
        }
    }

    /// Another server of the deployment. An empty host means the one that was named.
    fn at(&self, (new_host, new_port): (String, u16)) -> ConnectionInfo {
        let mut address = self.info.addr().clone();
        if let ConnectionAddr::Tcp(host, port) | ConnectionAddr::TcpTls { host, port, .. } = &mut address {
            *port = new_port;
            if !new_host.is_empty() {
                *host = new_host;
            }
        }
        self.info.clone().set_addr(address)
    }

    fn client(&self, address: ConnectionInfo) -> RedisResult<Client> {
        let address = address.set_tcp_settings(TcpSettings::default().set_nodelay(true));
        match &self.certificates {
            Some(certificates) => Client::build_with_tls(address, certificates.clone()),
            None => Client::open(address),
        }
    }

    async fn open(&self, address: ConnectionInfo) -> RedisResult<Node> {
        Node::open(self.client(address)?).await
    }
}

fn host_and_port(address: &str) -> Option<(String, u16)> {
    let (host, port) = address.rsplit_once(':')?;
    Some((host.to_owned(), port.parse().ok()?))
}

/// Tries each of at least one address in turn. If all fail, an answer says more than a dead socket.
async fn first_success<T>(
    addresses: Vec<ConnectionInfo>,
    attempt: impl AsyncFn(ConnectionInfo) -> RedisResult<T>,
) -> RedisResult<T> {
    let mut errors = Vec::new();
    for address in addresses {
        match attempt(address).await {
            Ok(success) => return Ok(success),
            Err(error) => errors.push(error),
        }
    }
    Err(errors.into_iter().min_by_key(RedisError::is_io_error).expect("there is always an address"))
}

/// `[USER:PASSWORD@]HOST:PORT[,HOST:PORT]/NAME[/DB][?sentinel_password=…]`
fn parse_sentinel(scheme: &str, rest: &str) -> Option<(ConnectionInfo, Sentinel)> {
    let (authority, path) = rest.split_once('/')?;
    let (login, hosts) = authority.split_at(authority.rfind('@').map_or(0, |at| at + 1));
    let tail = redis::parse_redis_url(&format!("redis://sentinel/{path}"))?;
    let mut segments = tail.path_segments()?;
    let (master, db) =
        (segments.next().filter(|name| !name.is_empty())?.to_owned(), segments.next().unwrap_or_default());
    let mut sentinel_login = RedisConnectionInfo::default();
    for (name, value) in tail.query_pairs() {
        sentinel_login = match &*name {
            "sentinel_username" => sentinel_login.set_username(value),
            "sentinel_password" => sentinel_login.set_password(value),
            _ => return None,
        };
    }
    let address = |host| format!("{scheme}://{login}{host}/{db}").into_connection_info().ok();
    let addresses: Vec<ConnectionInfo> = hosts.split(',').map(address).collect::<Option<_>>()?;
    let info = addresses.first()?.clone();
    let addresses = addresses.into_iter().map(|address| address.set_redis_settings(sentinel_login.clone())).collect();
    Some((info, Sentinel { addresses, master }))
}

fn read_certificates(files: &TlsFiles) -> Result<Option<TlsCertificates>, BadAddress> {
    let read = |path: &Path| {
        std::fs::read(path).map_err(|error| BadAddress(format!("cannot read {}: {error}", path.display())))
    };
    let identity =
        |(cert, key): &(PathBuf, PathBuf)| Ok(ClientTlsConfig { client_cert: read(cert)?, client_key: read(key)? });
    let root_cert = files.ca.as_deref().map(read).transpose()?;
    let client_tls = files.identity.as_ref().map(identity).transpose()?;
    Ok((root_cert.is_some() || client_tls.is_some()).then_some(TlsCertificates { client_tls, root_cert }))
}
