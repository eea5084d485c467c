//! A series of commits from a request and a base, and the commands that change either.

mod apply;
mod build;
mod check;
mod export;
mod history;
mod lineage;
mod message;
mod name;
mod operands;
mod port;
mod reading;
mod rebase;
mod recipe;
mod refresh;
mod report;
mod request;
mod revert;
mod session;
mod status;
mod tags;
mod undo;

pub use self::{
    apply::{Ask, disagreements},
    check::Forecast,
    export::Exported,
    name::Name,
    rebase::Move,
    refresh::Adopt,
    report::{Fate, FileChange, Report, Row, RowKind, Summary},
    request::{Author, Header, Patch, Request, Revision, Seal5Flow},
    session::{MANIFEST, Session},
    status::Status,
    undo::Logged,
};
