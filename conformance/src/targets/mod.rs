//! The systems that can be tested. They import only `target/`.

pub(crate) mod reference;

#[cfg(feature = "suite")]
pub(crate) mod adapter;
#[cfg(feature = "suite")]
pub(crate) mod children;
#[cfg(feature = "cli")]
mod cluster;
#[cfg(feature = "suite")]
pub(crate) mod etcd;
#[cfg(feature = "suite")]
pub(crate) mod given;
#[cfg(feature = "suite")]
mod http;
#[cfg(feature = "suite")]
pub(crate) mod list;
#[cfg(feature = "mongodb")]
mod mongodb;
#[cfg(feature = "suite")]
pub(crate) mod port;
#[cfg(feature = "suite")]
mod proxy;
#[cfg(feature = "suite")]
mod server;
