//! A small service to try `stampede probe` on: one item, cached in Redis, from an HTTP backend.
//!
//! `docs/probe.md` walks through it.

use std::error::Error;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use clap::{Parser, ValueEnum};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Request, Response, StatusCode};
use hyper_util::rt::TokioIo;
use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, FromRedisValue, cmd};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpSocket, TcpStream};
use tokio::sync::Mutex;

const KEY: &str = "item:1";
const LOCK: &str = "item:1:lock";
const UNLOCK: &str = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('DEL', KEYS[1]) end";

type Fallible<T> = Result<T, Box<dyn Error + Send + Sync>>;

/// Serves /item/1, and its count of queries at /metrics, on loopback
#[derive(Parser)]
struct Args {
    #[arg(long)]
    port: u16,
    #[arg(long, value_name = "URL")]
    redis: String,
    /// The HTTP server that stands for its database
    #[arg(long, value_name = "HOST:PORT")]
    backend: String,
    #[arg(long, value_enum)]
    protection: Protection,
}

#[derive(Clone, Copy, ValueEnum)]
enum Protection {
    None,
    /// A lock inside this process
    Local,
    /// A lock in Redis
    Shared,
}

struct Shop {
    args: Args,
    redis: MultiplexedConnection,
    local_lock: Mutex<()>,
    queries: AtomicU64,
}

impl Shop {
    async fn item(&self) -> Fallible<String> {
        loop {
            if let Some(item) = self.cached().await? {
                return Ok(item);
            }
            match self.args.protection {
                Protection::None => return self.query_and_fill().await,
                Protection::Local => {
                    let _held = self.local_lock.lock().await;
                    return self.rebuild().await;
                }
                Protection::Shared => {
                    let token: u64 = rand::random();
                    if self.ask(cmd("SET").arg(LOCK).arg(token).arg("NX").arg("EX").arg(10)).await? {
                        let item = self.rebuild().await;
                        self.ask::<()>(cmd("EVAL").arg(UNLOCK).arg(1).arg(LOCK).arg(token)).await?;
                        return item;
                    }
                    tokio::time::sleep(Duration::from_millis(50)).await;
                }
            }
        }
    }

    /// The lock's last holder may have filled the cache already.
    async fn rebuild(&self) -> Fallible<String> {
        match self.cached().await? {
            Some(item) => Ok(item),
            None => self.query_and_fill().await,
        }
    }

    async fn cached(&self) -> Fallible<Option<String>> {
        self.ask(cmd("GET").arg(KEY)).await
    }

    async fn query_and_fill(&self) -> Fallible<String> {
        self.queries.fetch_add(1, Ordering::Relaxed);
        let (mut backend, mut response) = (TcpStream::connect(&self.args.backend).await?, String::new());
        backend.write_all(b"GET /item/1 HTTP/1.0\r\n\r\n").await?;
        backend.read_to_string(&mut response).await?;
        let (_, item) = response.split_once("\r\n\r\n").ok_or("the backend sent no response")?;
        self.ask::<()>(cmd("SET").arg(KEY).arg(item).arg("EX").arg(60)).await?;
        Ok(item.to_owned())
    }

    async fn ask<T: FromRedisValue>(&self, command: &redis::Cmd) -> Fallible<T> {
        Ok(command.query_async(&mut self.redis.clone()).await?)
    }

    async fn answer<Body>(self: Arc<Self>, request: Request<Body>) -> hyper::http::Result<Response<String>> {
        let (status, body) = match request.into_parts().0.uri.path() {
            "/item/1" => match self.item().await {
                Ok(item) => (StatusCode::OK, item),
                Err(error) => (StatusCode::INTERNAL_SERVER_ERROR, format!("{error}\n")),
            },
            "/metrics" => (StatusCode::OK, format!("db_queries_total {}\n", self.queries.load(Ordering::Relaxed))),
            _ => (StatusCode::NOT_FOUND, String::new()),
        };
        Response::builder().status(status).body(body)
    }
}

#[tokio::main(flavor = "current_thread")]
async fn main() -> Fallible<()> {
    let args = Args::parse();
    let patient = AsyncConnectionConfig::new().set_response_timeout(None);
    let redis = redis::Client::open(&*args.redis)?.get_multiplexed_async_connection_with_config(&patient).await?;
    let socket = TcpSocket::new_v4()?;
    socket.set_reuseaddr(true)?;
    socket.bind(([127, 0, 0, 1], args.port).into())?;
    let listener = socket.listen(1024)?;
    let shop = Arc::new(Shop { args, redis, local_lock: Mutex::default(), queries: AtomicU64::default() });
    loop {
        let ((connection, _), shop) = (listener.accept().await?, shop.clone());
        let service = service_fn(move |request| shop.clone().answer(request));
        tokio::spawn(http1::Builder::new().serve_connection(TokioIo::new(connection), service));
    }
}
