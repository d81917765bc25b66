//! Where a server is, and how to log in to it.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{env, fmt, io};

use anyhow::{Context, Result, bail, ensure};
use percent_encoding::percent_decode_str;
use resplan_net::Stream;
use resplan_net::real::Address;
use resplan_scenario::Transport;
use tokio_rustls::TlsConnector;
use tokio_rustls::rustls::client::Resumption;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, ServerName};
use tokio_rustls::rustls::{ClientConfig, RootCertStore};

use crate::control::Conversation;

const FORMS: &str =
    "expected redis://[USER:PASSWORD@]HOST[:PORT][/DB], rediss://… for TLS, or unix:PATH";
const LOGIN_TIMEOUT: Duration = Duration::from_secs(10);

/// A server to connect to. It is shown without its credentials, and no error quotes its URL.
#[derive(Clone)]
pub struct Target {
    address: Address,
    tls: Option<(TlsConnector, ServerName<'static>)>,
    user: Option<Vec<u8>>,
    password: Option<Vec<u8>>,
    database: u32,
}

impl Target {
    /// Reads a `redis://`, `rediss://` or `unix:` URL, `HOST:PORT`, or a socket's path.
    ///
    /// Credentials that the URL lacks come from `RESPLAN_USER`, and `RESPLAN_PASSWORD` or
    /// `REDISCLI_AUTH`. A TLS server must be vouched for by the PEM file `authority`, or else by
    /// the system's authorities.
    pub fn parse(url: &str, authority: Option<&Path>) -> Result<Self> {
        let mut target = Self::read(url.trim(), authority)?;
        let variable = |name| env::var(name).ok().filter(|text| !text.is_empty()).map(Vec::from);
        target.user = target.user.or_else(|| variable("RESPLAN_USER"));
        target.password = target
            .password
            .or_else(|| variable("RESPLAN_PASSWORD"))
            .or_else(|| variable("REDISCLI_AUTH"));
        ensure!(
            target.user.is_none() || target.password.is_some(),
            "there is a user but no password: write USER:PASSWORD@ or :PASSWORD@ in the URL, \
             or set RESPLAN_PASSWORD"
        );
        Ok(target)
    }

    /// Whether `text` names a server by a scheme, and so is not a file's name.
    pub fn is_url(text: &str) -> bool {
        text.contains("://") || text.starts_with("unix:")
    }

    /// Reads nothing from the environment.
    pub(crate) fn read(url: &str, authority: Option<&Path>) -> Result<Self> {
        let (scheme, rest) = match url.split_once("://") {
            Some(parts) => parts,
            None if url.starts_with(['/', '.']) => return Ok(Self::at(Address::Unix(url.into()))),
            None => match url.strip_prefix("unix:") {
                Some(path) => ("unix", path),
                None => ("redis", url),
            },
        };
        // Passwords are often pasted unescaped, so all before the last @ counts as credentials.
        let (credentials, rest) = rest.rsplit_once('@').unwrap_or(("", rest));
        let (user, password) = credentials.split_once(':').unwrap_or((credentials, ""));
        let (place, query) = rest.split_once('?').unwrap_or((rest, ""));
        let mut target = match scheme.to_ascii_lowercase().as_str() {
            "unix" | "redis+unix" if !place.is_empty() => {
                Self::at(Address::Unix(PathBuf::from(place)))
            }
            "redis" | "valkey" => Self::on_host(place, false, None)?,
            "rediss" | "valkeys" => Self::on_host(place, true, authority)?,
            _ => bail!(FORMS),
        };
        let decoded = |text: &str| (!text.is_empty()).then(|| percent_decode_str(text).collect());
        (target.user, target.password) = (decoded(user), decoded(password));
        for option in query.split('&').filter(|option| !option.is_empty()) {
            match option.split_once('=') {
                Some(("db", number)) => target.database = database(number)?,
                Some(("user" | "username", user)) => target.user = decoded(user),
                Some(("pass" | "password", password)) => target.password = decoded(password),
                _ => bail!("the URL's options can only be db, user and password"),
            }
        }
        Ok(target)
    }

    /// A server that needs no login.
    pub fn at(address: Address) -> Self {
        Self { address, tls: None, user: None, password: None, database: 0 }
    }

    fn on_host(place: &str, tls: bool, authority: Option<&Path>) -> Result<Self> {
        let (place, number) = place.split_once('/').unwrap_or((place, ""));
        let (host, port) = match place.rsplit_once(':').filter(|_| !place.ends_with(']')) {
            Some((host, port)) => (host, port.parse().ok().context(FORMS)?),
            None if place.parse::<u16>().is_ok() => ("127.0.0.1", place.parse()?),
            None => (place, 6379u16),
        };
        let name = ServerName::try_from(host.trim_matches(['[', ']']).to_owned());
        let name = name.ok().context(FORMS)?;
        Ok(Self {
            tls: tls.then(|| connector(authority)).transpose()?.map(|tls| (tls, name)),
            database: if number.is_empty() { 0 } else { database(number)? },
            ..Self::at(Address::Tcp(format!("{host}:{port}")))
        })
    }

    pub fn transport(&self) -> Transport {
        match (&self.address, &self.tls) {
            (_, Some(_)) => Transport::Tls,
            (Address::Unix(_), None) => Transport::Unix,
            (Address::Tcp(_), None) => Transport::Tcp,
        }
    }

    pub(crate) fn address(&self) -> &Address {
        &self.address
    }

    /// The same server, reached through a relay that leaves the bytes alone.
    pub(crate) fn through(&self, address: Address) -> Self {
        Self { address, ..self.clone() }
    }

    /// What a proxy at `address` is to its clients, who log in themselves.
    pub(crate) fn behind_proxy(&self, address: Address) -> Self {
        Self { tls: None, ..self.through(address) }
    }

    /// What the server is to that proxy.
    pub(crate) fn anonymous(&self) -> Self {
        Self { tls: self.tls.clone(), ..Self::at(self.address.clone()) }
    }

    /// Connects, logs in and selects the database.
    pub async fn connect(self) -> io::Result<Box<dyn Stream>> {
        let stream = self.address.clone().connect().await?;
        if self.tls.is_none() && self.password.is_none() && self.database == 0 {
            return Ok(stream);
        }
        tokio::time::timeout(LOGIN_TIMEOUT, self.log_in(stream)).await?
    }

    async fn log_in(self, mut stream: Box<dyn Stream>) -> io::Result<Box<dyn Stream>> {
        if let Some((connector, name)) = &self.tls {
            stream = Box::new(connector.connect(name.clone(), stream).await?);
        }
        let mut server = Conversation::new(stream);
        if let Some(password) = &self.password {
            let args = [Some(&b"AUTH"[..]), self.user.as_deref(), Some(password)];
            let args: Vec<_> = args.into_iter().flatten().collect();
            // The refusal is not quoted, as a server that lacks AUTH repeats its arguments.
            match server.call(&args).await? {
                Err(refusal) if refusal.starts_with("ERR max number of clients") => {
                    return Err(io::Error::other(refusal));
                }
                Err(_) => return Err(io::Error::other("it refused the user or the password")),
                Ok(_) => {}
            }
        }
        if self.database != 0 {
            let selected = server.call(&["SELECT", &self.database.to_string()]).await?;
            selected.map_err(io::Error::other)?;
        }
        Ok(server.into_stream())
    }
}

fn database(number: &str) -> Result<u32> {
    number.parse().ok().context("the URL's database must be a number")
}

fn connector(authority: Option<&Path>) -> Result<TlsConnector> {
    let mut roots = RootCertStore::empty();
    let certificates = match authority {
        Some(path) => CertificateDer::pem_file_iter(path)
            .and_then(Iterator::collect)
            .with_context(|| format!("cannot read certificates from {}", path.display()))?,
        None => rustls_native_certs::load_native_certs().certs,
    };
    roots.add_parsable_certificates(certificates);
    ensure!(!roots.is_empty(), "found no authority to trust: give a PEM file with --cacert");
    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, but is quick to build")]
    let provider = tokio_rustls::rustls::crypto::ring::default_provider();
    let mut config = ClientConfig::builder_with_provider(provider.into())
        .with_safe_default_protocol_versions()?
        .with_root_certificates(roots)
        .with_no_client_auth();
    // Few Redis clients resume sessions, and a new connection should cost what theirs do.
    config.resumption = Resumption::disabled();
    Ok(Arc::new(config).into())
}

impl fmt::Display for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = match self.transport() {
            Transport::Tcp => "redis://",
            Transport::Tls => "rediss://",
            Transport::Unix => "",
        };
        write!(formatter, "{scheme}{}", self.address)
    }
}

impl fmt::Debug for Target {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn urls_are_read_as_users_paste_them() {
        let cases = [
            ("redis://cache", "redis://cache:6379", "", "", 0),
            ("cache:7000", "redis://cache:7000", "", "", 0),
            ("7000", "redis://127.0.0.1:7000", "", "", 0),
            ("REDIS://:s%40crét@[::1]:7000/3", "redis://[::1]:7000", "", "s@crét", 3),
            ("valkey://app:a/b#c?d@e:f@cache:1/", "redis://cache:1", "app", "a/b#c?d@e:f", 0),
            ("unix://app:pw@/run/r.sock?db=2", "unix:/run/r.sock", "app", "pw", 2),
            ("unix:r.sock?password=pw", "unix:r.sock", "", "pw", 0),
            ("./a@b.sock", "unix:./a@b.sock", "", "", 0),
        ];
        for (url, shown, user, password, database) in cases {
            let target = Target::read(url, None).unwrap();
            assert_eq!(format!("{target:?}"), shown);
            assert_eq!(target.user.unwrap_or_default(), user.as_bytes(), "{url}");
            assert_eq!(target.password.unwrap_or_default(), password.as_bytes(), "{url}");
            assert_eq!(target.database, database);
        }
    }

    #[test]
    fn no_error_quotes_the_url() {
        let urls = [
            "http://a:secret@host",
            "redis://a:secret",
            "redis://a:secret@",
            "redis://host/secret",
            "redis://host?secret=1",
            "secret:secret@host:70000",
            "unix:",
        ];
        for url in urls {
            let error = Target::read(url, None).unwrap_err();
            assert!(!format!("{error:?}").contains("secret"), "{url}");
        }
    }
}
