//! A series of commits from a request and a base, and the commands that change either.

mod apply;
mod build;
mod check;
mod export;
mod history;
mod lineage;
mod message;
mod operands;
mod port;
mod reading;
mod rebase;
mod recipe;
mod refresh;
mod report;
mod revert;
mod session;
mod status;
mod tags;
mod undo;

pub use self::{
    apply::{Ask, disagreements},
    check::Forecast,
    export::Exported,
    rebase::Move,
    refresh::Adopt,
    report::{Fate, FileChange, Report, Row, RowKind, Summary},
    session::{MANIFEST, Session},
    status::Status,
    undo::Logged,
};
use crate::model::{Author, Header, Name, Patch, Request, Revision};
