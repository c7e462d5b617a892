//! The systems that can be tested. They import only `target/`.

pub(crate) mod reference;

#[cfg(feature = "cli")]
pub(crate) mod adapter;
#[cfg(feature = "cli")]
pub(crate) mod children;
#[cfg(feature = "cli")]
mod cluster;
#[cfg(feature = "cli")]
pub(crate) mod etcd;
#[cfg(feature = "cli")]
pub(crate) mod given;
#[cfg(feature = "cli")]
mod http;
#[cfg(feature = "cli")]
pub(crate) mod list;
#[cfg(feature = "mongodb")]
mod mongodb;
#[cfg(feature = "cli")]
pub(crate) mod port;
#[cfg(feature = "cli")]
mod proxy;
#[cfg(feature = "cli")]
mod server;
