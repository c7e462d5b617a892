//! `skewgate explore`.

use std::io::ErrorKind;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::path::PathBuf;
use std::sync::Arc;

use super::Exit;
use super::args::{LimitArgs, SpecArgs};
use super::terminal::{print, print_note};
use crate::base::error::InputError;
use crate::explorer::{Link, server};
use crate::trace::Trace;

/// One click can ask for billions of states, so there is always a limit.
const DEFAULT_MAX_STATES: &str = "8000000";

/// Step through a design in a browser: see a counterexample, try a change, share the run
#[derive(Debug, clap::Args)]
#[command(after_help = "Examples:
  skewgate explore --profile picodata-24
  skewgate explore mine.toml
  skewgate explore --trace traces/mine-inside-window.itf.json")]
#[command(mut_arg("max_states", |it| it.default_value(DEFAULT_MAX_STATES)))]
pub struct ExploreArgs {
    /// A spec file [default: the trace's own spec, or the profile]
    #[arg(value_name = "SPEC")]
    file: Option<PathBuf>,
    #[command(flatten)]
    spec: SpecArgs,
    /// Open this saved trace: a counterexample, or a divergence
    #[arg(long, value_name = "FILE")]
    trace: Option<PathBuf>,
    /// A loopback address, or only a port. Port 0 takes any that is free
    #[arg(long, value_name = "127.0.0.1:PORT", default_value = "127.0.0.1:7460", value_parser = parse_listen)]
    listen: SocketAddr,
    #[command(flatten)]
    limits: LimitArgs,
}

impl ExploreArgs {
    /// Runs the subcommand, until the process is stopped.
    pub fn run(self) -> Result<Exit, InputError> {
        let start = self.start()?;
        let cannot_listen = |error| cannot_listen(self.listen, &error);
        let listener = TcpListener::bind(self.listen).map_err(cannot_listen)?;
        let address = listener.local_addr().map_err(cannot_listen)?;
        print(format_args!("http://{address}/"))?;
        print_note("Open that address in a browser. Ctrl-C stops the explorer.");
        let limits = Arc::new(move || self.limits.options());
        server::serve(listener, start, limits).map_err(cannot_listen)?;
        Ok(Exit::AsExpected)
    }

    fn start(&self) -> Result<Link, InputError> {
        let Some(path) = &self.trace else {
            if let Some(file) = &self.file
                && file.extension().is_some_and(|it| it == "json")
            {
                let message = format!("{} looks like a trace, not a spec", file.display());
                return Err(InputError::new(message, "put --trace before it"));
            }
            return self.spec.resolve(self.file.as_deref()).1.map(Link::new);
        };
        let link = Link::to_trace(Trace::load(path)?);
        let spec = self.spec.for_trace(self.file.as_deref(), &link.spec)?;
        Ok(link.under(spec))
    }
}

fn parse_listen(text: &str) -> Result<SocketAddr, String> {
    let port = text.strip_prefix("localhost:").unwrap_or(text).parse();
    let address = port.map(|port: u16| (Ipv4Addr::LOCALHOST, port).into());
    match address.or_else(|_| text.parse::<SocketAddr>()) {
        Ok(address) if address.ip().is_loopback() => Ok(address),
        Ok(address) => Err(format!(
            "the explorer has no login, so it listens only on loopback. From another machine, use \
             a tunnel: ssh -L {0}:127.0.0.1:{0} HOST",
            address.port()
        )),
        Err(_) => Err("write an address such as 127.0.0.1:7460, or only a port".to_owned()),
    }
}

fn cannot_listen(address: SocketAddr, error: &std::io::Error) -> InputError {
    let choose = "choose another port with --listen, or any that is free with --listen 0";
    match error.kind() {
        ErrorKind::AddrInUse => InputError::new(
            format!("{address} is already in use"),
            format!("if that is another explorer, use it or stop it. Otherwise {choose}"),
        ),
        _ => InputError::new(format!("cannot listen on {address}: {error}"), choose),
    }
}
