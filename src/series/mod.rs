//! A series of commits from a request and a base, and the commands that change either.

mod name;
mod request;

pub use self::{
    name::Name,
    request::{Author, Header, Patch, Request, Revision, Seal5Flow},
};
