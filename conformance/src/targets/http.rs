//! JSON over HTTP, to a member on loopback.

use std::sync::LazyLock;
use std::time::Duration;

use serde_json::Value;
use ureq::Agent;

use super::port::Port;
use crate::target::{TargetError, printable};

/// For a question that a serving member answers by itself.
pub(super) const QUICK: Duration = Duration::from_secs(2);

/// A member may restart between calls, so no connection is kept.
static AGENT: LazyLock<Agent> = LazyLock::new(|| {
    let config = Agent::config_builder()
        .proxy(None)
        .max_idle_connections(0)
        .http_status_as_error(false);
    config.build().into()
});

pub(super) struct Reply {
    pub(super) status: u16,
    /// Anything but JSON is here as one string.
    pub(super) body: Value,
}

impl Reply {
    /// The body of a success.
    pub(super) fn success(self) -> Result<Value, TargetError> {
        match self.status {
            200..300 => Ok(self.body),
            status => Err(format!("HTTP {status}: {}", printable(&self.body.to_string())).into()),
        }
    }
}

pub(super) fn url(port: &Port) -> String {
    format!("http://127.0.0.1:{}", port.number)
}

/// Posts `body` if there is one, and otherwise gets.
pub(super) fn call(
    port: &Port,
    path: &str,
    body: Option<&Value>,
    timeout: Duration,
) -> Result<Reply, TargetError> {
    let url = url(port) + path;
    let mut response = match body {
        Some(body) => {
            let request = AGENT.post(url).config().timeout_global(Some(timeout));
            request.build().send(body.to_string())?
        }
        None => AGENT
            .get(url)
            .config()
            .timeout_global(Some(timeout))
            .build()
            .call()?,
    };
    let text = response.body_mut().read_to_string()?;
    Ok(Reply {
        status: response.status().as_u16(),
        body: serde_json::from_str(&text).unwrap_or(Value::String(text)),
    })
}
