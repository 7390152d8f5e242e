//! What the pool needs of each kind of server.

use crate::scenario::Row;

/// What went wrong, in the server's or the driver's words.
#[derive(Debug)]
pub struct Fault {
    pub text: String,
    /// The server answered with an error, as opposed to the connection failing.
    pub is_refusal: bool,
}

pub trait Work<T>: Future<Output = Result<T, Fault>> + Send {}

impl<T, F: Future<Output = Result<T, Fault>> + Send> Work<T> for F {}

/// A prepared statement, and what it takes and gives.
pub struct Prepared<S> {
    pub statement: S,
    pub parameters: usize,
    pub columns: usize,
}

/// One read-only connection.
pub trait Session: Sized + Send + 'static {
    type Address: Send + Sync;
    type Statement: Send + Sync;

    fn open(address: &Self::Address) -> impl Work<Self>;
    /// Such as "PostgreSQL 15.4".
    fn server_name(&mut self) -> impl Work<String>;
    /// How many more connections the server would take.
    fn room(&mut self) -> impl Work<i64>;
    /// A server prepares one statement only, so nothing can be smuggled in after a semicolon.
    fn prepare(&mut self, query: &str) -> impl Work<Prepared<Self::Statement>>;
    /// Reads every row, and keeps none.
    fn run(&mut self, statement: &Self::Statement) -> impl Work<Row>;
    /// What another session calls this one.
    fn id(&self) -> u32;
    /// Stops the query that another session is running.
    fn cancel(&mut self, id: u32) -> impl Work<()>;
    fn close(self) -> impl Future<Output = ()> + Send;
}
