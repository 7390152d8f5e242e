use std::error::Error;
use std::pin::pin;

use futures_util::TryStreamExt;
use rustls::pki_types::CertificateDer;
use tokio::task::JoinHandle;
use tokio_postgres::config::SslMode;
use tokio_postgres::{Client, Config, Statement};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::session::{Fault, Prepared, Session};
use crate::scenario::Row;
use crate::tls;

const ROOM: &str = "SELECT current_setting('max_connections')::int8 \
                    - current_setting('superuser_reserved_connections')::int8 - sum(numbackends) FROM pg_stat_database";

pub struct Address {
    config: Config,
    tls: MakeRustlsConnect,
}

impl Address {
    /// Takes what follows `://`.
    pub fn parse(rest: &str, trusted: Vec<CertificateDer<'static>>, demands_tls: bool) -> Option<Self> {
        // The driver knows neither mode by name, and `require` verifies everything here.
        let rest =
            rest.replace("sslmode=verify-full", "sslmode=require").replace("sslmode=verify-ca", "sslmode=require");
        let mut config: Config = format!("postgres://{rest}").parse().ok()?;
        let options = format!("{} -c default_transaction_read_only=on", config.get_options().unwrap_or_default());
        config.options(options.trim_start());
        if config.get_application_name().is_none() {
            config.application_name("stampede");
        }
        if demands_tls {
            config.ssl_mode(SslMode::Require);
        }
        // As in libpq: a mode that would settle for no TLS at all settles for any certificate.
        let tls = if config.get_ssl_mode() == SslMode::Require { tls::verified(trusted) } else { tls::unverified() };
        Some(Self { config, tls: MakeRustlsConnect::new(tls) })
    }
}

pub struct Postgres {
    client: Client,
    connection: JoinHandle<Result<(), tokio_postgres::Error>>,
    pid: u32,
}

impl From<tokio_postgres::Error> for Fault {
    fn from(error: tokio_postgres::Error) -> Self {
        let text = match (error.as_db_error(), error.source()) {
            (Some(refusal), _) => refusal.message().to_owned(),
            (None, Some(cause)) => format!("{error}: {cause}"),
            (None, None) => error.to_string(),
        };
        let severity = error.as_db_error().and_then(|refusal| refusal.parsed_severity());
        Self { text, is_refusal: severity == Some(tokio_postgres::error::Severity::Error) }
    }
}

impl Session for Postgres {
    type Address = Address;
    type Statement = Statement;

    async fn open(address: &Address) -> Result<Self, Fault> {
        let (client, connection) = address.config.connect(address.tls.clone()).await?;
        let connection = tokio::spawn(connection);
        let pid = client.query_one_scalar("SELECT pg_backend_pid()::oid", &[]).await?;
        Ok(Self { client, connection, pid })
    }

    async fn server_name(&mut self) -> Result<String, Fault> {
        let name = "SELECT 'PostgreSQL ' || split_part(current_setting('server_version'), ' ', 1)";
        Ok(self.client.query_one_scalar(name, &[]).await?)
    }

    async fn room(&mut self) -> Result<i64, Fault> {
        Ok(self.client.query_one_scalar(ROOM, &[]).await?)
    }

    async fn prepare(&mut self, query: &str) -> Result<Prepared<Statement>, Fault> {
        let statement = self.client.prepare(query).await?;
        Ok(Prepared { parameters: statement.params().len(), columns: statement.columns().len(), statement })
    }

    async fn run(&mut self, statement: &Statement) -> Result<Row, Fault> {
        let mut rows = pin!(self.client.query_raw(statement, [0; 0]).await?);
        let mut found = Row::Missing;
        while rows.try_next().await?.is_some() {
            found = Row::Present;
        }
        Ok(found)
    }

    fn id(&self) -> u32 {
        self.pid
    }

    async fn cancel(&mut self, pid: u32) -> Result<(), Fault> {
        Ok(self.client.batch_execute(&format!("SELECT pg_cancel_backend({pid})")).await?)
    }

    async fn close(self) {
        // With its client gone, the connection says goodbye and ends.
        drop(self.client);
        self.connection.await.ok();
    }
}
