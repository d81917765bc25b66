//! A fault in a tree of settings, before it is traced to the line that caused it.

use std::fmt;

use crate::Error;
use crate::error::suggest;

/// The names that lead to a value, as in `["client", "pool", "max"]`.
pub(crate) type Key = Vec<String>;

/// Splits a dotted key, in which a quoted name may hold dots.
pub(crate) fn key(dotted: &str) -> Key {
    let mut quoted = false;
    let ends_name = |c| {
        quoted ^= c == '"';
        c == '.' && !quoted
    };
    dotted.split(ends_name).map(|name| name.trim().trim_matches('"').to_owned()).collect()
}

#[derive(Debug)]
pub(crate) struct Fault {
    /// The keys to blame, likeliest first. Never empty.
    pub keys: Vec<Key>,
    pub cause: String,
    pub help: Option<String>,
    /// The last name of the key is wrong, not its value.
    pub unknown_key: bool,
}

impl Fault {
    pub fn new(cause: impl Into<String>) -> Self {
        Self { keys: vec![Key::new()], cause: cause.into(), help: None, unknown_key: false }
    }

    /// Blames the dotted `keys`.
    pub fn at(keys: &[&str], cause: impl Into<String>) -> Self {
        Self { keys: keys.iter().map(|dotted| key(dotted)).collect(), ..Self::new(cause) }
    }

    pub fn unknown_key(name: &str, known: &[&str]) -> Self {
        Self {
            unknown_key: true,
            ..Self::new("unknown key").help(suggest(name, known)).within(name)
        }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }

    /// Moves the fault into the table `name`.
    pub fn within(mut self, name: &str) -> Self {
        self.keys.iter_mut().for_each(|key| key.insert(0, name.into()));
        self
    }

    /// The error that names `key`, still without a place.
    pub fn to_error(&self, key: &[String]) -> Error {
        let error = Error::new(match key.join(".") {
            dotted if dotted.is_empty() => self.cause.clone(),
            dotted if self.unknown_key => format!("unknown key `{dotted}`"),
            dotted => format!("`{dotted}`: {}", self.cause),
        });
        self.help.iter().fold(error, Error::help)
    }
}

impl fmt::Display for Fault {
    /// The cause and the help on a line each, as `custom` takes them.
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.to_error(&self.keys[0]).cause())?;
        self.help.iter().try_for_each(|help| write!(f, "\n{help}"))
    }
}

impl std::error::Error for Fault {}

impl serde::de::Error for Fault {
    fn custom<T: fmt::Display>(message: T) -> Self {
        let message = message.to_string();
        message
            .split_once('\n')
            .map_or_else(|| Self::new(&message), |(cause, help)| Self::new(cause).help(help))
    }

    fn unknown_variant(word: &str, choices: &'static [&'static str]) -> Self {
        Self::new(format!("\"{word}\" is not one of its choices")).help(suggest(word, choices))
    }
}
