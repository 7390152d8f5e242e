use mysql_async::prelude::Queryable;
use mysql_async::{Conn, Opts, OptsBuilder, SslOpts, Statement};
use rustls::pki_types::CertificateDer;

use super::session::{Fault, Prepared, Session};
use crate::scenario::Row;

/// Takes what follows `://`.
pub fn parse(rest: &str, trusted: Vec<CertificateDer<'static>>, demands_tls: bool) -> Option<Opts> {
    let typed = Opts::from_url(&format!("mysql://{rest}")).ok()?;
    let roots = trusted.iter().map(|certificate| certificate.to_vec().into()).collect();
    let tls = typed.ssl_opts().cloned().or_else(|| demands_tls.then(SslOpts::default));
    let options = OptsBuilder::from_opts(typed)
        .ssl_opts(tls.map(|tls| tls.with_root_certs(roots).with_disable_built_in_roots(true)))
        // Or the driver would leave a loopback port for whatever local socket the server names.
        .prefer_socket(false)
        .init(vec!["SET SESSION TRANSACTION READ ONLY"]);
    Some(options.into())
}

pub struct Mysql(Conn);

impl From<mysql_async::Error> for Fault {
    fn from(error: mysql_async::Error) -> Self {
        match error {
            mysql_async::Error::Server(refusal) => Self { text: refusal.message, is_refusal: true },
            mysql_async::Error::Io(cause) => Self { text: cause.to_string(), is_refusal: false },
            _ => Self { text: error.to_string(), is_refusal: false },
        }
    }
}

impl Session for Mysql {
    type Address = Opts;
    type Statement = Statement;

    async fn open(address: &Opts) -> Result<Self, Fault> {
        Ok(Self(Conn::new(address.clone()).await?))
    }

    async fn server_name(&mut self) -> Result<String, Fault> {
        let version: String = self.0.query_first("SELECT VERSION()").await?.unwrap_or_default();
        let product = if version.contains("MariaDB") { "MariaDB" } else { "MySQL" };
        Ok(format!("{product} {}", version.split('-').next().unwrap_or_default()))
    }

    async fn room(&mut self) -> Result<i64, Fault> {
        let most: Option<i64> = self.0.query_first("SELECT @@max_connections").await?;
        let open: Option<(String, i64)> = self.0.query_first("SHOW GLOBAL STATUS LIKE 'Threads_connected'").await?;
        Ok(most.unwrap_or(i64::MAX) - open.map_or(0, |(_, open)| open))
    }

    async fn prepare(&mut self, query: &str) -> Result<Prepared<Statement>, Fault> {
        let statement = self.0.prep(query).await?;
        Ok(Prepared { parameters: statement.num_params().into(), columns: statement.num_columns().into(), statement })
    }

    async fn run(&mut self, statement: &Statement) -> Result<Row, Fault> {
        let mut rows = self.0.exec_iter(statement, ()).await?;
        let found = rows.next().await?.map_or(Row::Missing, |_| Row::Present);
        rows.drop_result().await?;
        Ok(found)
    }

    fn id(&self) -> u32 {
        self.0.id()
    }

    async fn cancel(&mut self, id: u32) -> Result<(), Fault> {
        Ok(self.0.query_drop(format!("KILL QUERY {id}")).await?)
    }

    async fn close(self) {
        self.0.disconnect().await.ok();
    }
}
