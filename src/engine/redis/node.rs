//! A connection to one server.

use std::io;
use std::pin::{Pin, pin};
use std::task::{Context, Poll, ready};
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::{AsyncConnectionConfig, Client, Cmd, ConnectionAddr, FromRedisValue, Pipeline, RedisResult};
use tokio::io::{AsyncRead, AsyncWrite, BufReader, ReadBuf};
use tokio::net::TcpStream;

/// How long a server may take over anything outside a trial.
pub const PATIENCE: Duration = Duration::from_secs(3);
/// By itself, the crate makes a system call for every 8 kB of replies.
const READ_BYTES: usize = 64 << 10;

#[derive(Clone)]
pub struct Node {
    pub client: Client,
    pub connection: MultiplexedConnection,
}

impl Node {
    pub(super) async fn open(client: Client) -> RedisResult<Self> {
        let connect = async {
            match client.get_connection_info().addr() {
                ConnectionAddr::Tcp(host, port) => {
                    let socket = TcpStream::connect((host.as_str(), *port)).await?;
                    socket.set_nodelay(true)?;
                    buffered(&client, socket).await
                }
                #[cfg(unix)]
                ConnectionAddr::Unix(path) => buffered(&client, tokio::net::UnixStream::connect(path).await?).await,
                _ => client.get_multiplexed_async_connection_with_config(&config()).await,
            }
        };
        Ok(Self { connection: in_time(connect).await?, client })
    }

    pub async fn ask<T: FromRedisValue>(&mut self, command: &Cmd) -> RedisResult<T> {
        in_time(command.query_async(&mut self.connection)).await
    }

    /// Fails with the first command that does.
    pub(super) async fn run_all(&mut self, pipeline: &Pipeline) -> RedisResult<()> {
        let replies = in_time(self.connection.send_packed_commands(pipeline, 0, pipeline.len())).await?;
        replies.into_iter().try_for_each(|reply| reply.extract_error().map(drop))
    }
}

/// The callers' own timeouts rule during a trial, and the pump limits what is in flight.
fn config() -> AsyncConnectionConfig {
    let config = AsyncConnectionConfig::new().set_connection_timeout(None).set_response_timeout(None);
    config.set_pipeline_buffer_size(1 << 16)
}

async fn buffered(
    client: &Client,
    socket: impl AsyncRead + AsyncWrite + Unpin + Send + 'static,
) -> RedisResult<MultiplexedConnection> {
    let (replies, commands) = tokio::io::split(socket);
    let socket =
        tokio::io::join(BufReader::with_capacity(READ_BYTES, InTurns { replies, is_due_to_yield: false }), commands);
    let login = client.get_connection_info().redis_settings();
    let (connection, driver) = MultiplexedConnection::new_with_config(login, socket, config()).await?;
    tokio::spawn(driver);
    Ok(connection)
}

/// Yields after each full read. Otherwise every reply is read before any new command is sent, and the
/// server stands idle while they are dealt with.
struct InTurns<R> {
    replies: R,
    is_due_to_yield: bool,
}

impl<R: AsyncRead + Unpin> AsyncRead for InTurns<R> {
    fn poll_read(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        if std::mem::take(&mut self.is_due_to_yield) {
            ready!(pin!(tokio::task::yield_now()).poll(context));
        }
        let read = Pin::new(&mut self.replies).poll_read(context, buffer);
        self.is_due_to_yield = read.is_ready() && buffer.remaining() == 0;
        read
    }
}

pub(super) async fn in_time<T>(work: impl Future<Output = RedisResult<T>>) -> RedisResult<T> {
    tokio::time::timeout(PATIENCE, work).await.map_err(io::Error::from)?
}
