//! Each checker looks for one kind of fault in a finished run.

use std::collections::BTreeSet;

use resplan_resp::Value;

use super::history::{Command, Conversation, History};

type Verdict = Result<(), String>;
type Checker = fn(&History) -> Verdict;

pub(super) const ALL: [(&str, Checker); 6] = [
    ("own replies", own_replies),
    ("at most once", at_most_once),
    ("atomic transactions", atomic_transactions),
    ("execution order", execution_order),
    ("reply order and state", reply_order_and_state),
    ("no leaked links", no_leaked_links),
];

fn require(holds: bool, complaint: impl FnOnce() -> String) -> Verdict {
    if holds { Ok(()) } else { Err(complaint()) }
}

/// No reply holds a token of another connection.
fn own_replies(history: &History) -> Verdict {
    for (number, talk) in history.conversations.iter().enumerate() {
        for reply in talk.replies.iter().map(Value::to_string) {
            let is_own =
                reply.split('#').skip(1).all(|token| token.starts_with(&format!("{number}.")));
            require(is_own, || format!("connection {number} got {reply}"))?;
        }
    }
    Ok(())
}

fn at_most_once(history: &History) -> Verdict {
    let exchanges =
        history.conversations.iter().flat_map(|talk| talk.commands.iter().zip(&talk.replies));
    let popped = exchanges.filter_map(|exchange| match exchange {
        (Command::BlockingPop, Value::Array(key_and_item)) => {
            key_and_item.last().map(Value::to_string)
        }
        _ => None,
    });
    let mut seen = BTreeSet::new();
    let mut tokens = history.journals.values().flatten().cloned().chain(popped);
    tokens
        .try_for_each(|token| require(seen.insert(token.clone()), || format!("{token} ran twice")))
}

/// Where a token is: its journal's shard and database, and its position there.
fn find(history: &History, token: &str) -> Option<((usize, usize), usize)> {
    history.journals.iter().find_map(|(&journal, tokens)| {
        Some((journal, tokens.iter().position(|other| other == token)?))
    })
}

/// A transaction's writes are side by side or absent, and absent unless `EXEC` was sent.
fn atomic_transactions(history: &History) -> Verdict {
    for talk in &history.conversations {
        for transaction in talk.commands.split(|command| *command == Command::Multi).skip(1) {
            let token_of = |command: &'_ Command| match command {
                Command::Append { token, .. } => Some(token.clone()),
                _ => None,
            };
            let tokens: Vec<_> = transaction.iter().map_while(token_of).collect();
            let places: Vec<_> = tokens.iter().map(|token| find(history, token)).collect();
            let is_whole = transaction.get(tokens.len()) == Some(&Command::Exec)
                && places.windows(2).all(|pair| {
                    pair[0].is_some_and(|(journal, at)| pair[1] == Some((journal, at + 1)))
                });
            require(is_whole || places.iter().all(Option::is_none), || {
                format!("{tokens:?} are at {places:?}")
            })?;
        }
    }
    Ok(())
}

/// A connection's acknowledged writes to one journal ran in the order in which it sent them.
fn execution_order(history: &History) -> Verdict {
    for Conversation { commands, replies } in &history.conversations {
        let mut places = Vec::new();
        for exchange in commands.iter().zip(replies) {
            if let (Command::Append { token, .. }, Value::Integer(_) | Value::Simple(_)) = exchange
                && let Some((journal, at)) = find(history, token)
            {
                let is_last =
                    places.iter().all(|&(other, earlier)| other != journal || earlier < at);
                require(is_last, || format!("{token} ran before a write that was sent earlier"))?;
                places.push((journal, at));
            }
        }
    }
    Ok(())
}

/// Each reply is one that its own command could get, given the connection's state so far.
fn reply_order_and_state(history: &History) -> Verdict {
    for (number, talk) in history.conversations.iter().enumerate() {
        let mut state = State { is_logged_in: !history.has_password, ..State::default() };
        for (index, (command, reply)) in talk.commands.iter().zip(&talk.replies).enumerate() {
            let complaint =
                || format!("command {index} of connection {number}, {command:?}, got {reply}");
            require(state.accepts(history, command, reply), complaint)?;
        }
    }
    Ok(())
}

/// What a connection may assume, from its own replies.
#[derive(Default)]
struct State<'a> {
    is_logged_in: bool,
    db: usize,
    is_resp3: bool,
    name: Option<&'a str>,
    transaction: Option<Vec<&'a Command>>,
}

impl<'a> State<'a> {
    fn accepts(&mut self, history: &History, command: &'a Command, reply: &Value) -> bool {
        let is = |text: &str| reply.text() == Some(text.as_bytes());
        let is_null = |resp2| *reply == if self.is_resp3 { Value::Null } else { resp2 };
        if let Value::Error(text) = reply {
            return self.accepts_error(command, &String::from_utf8_lossy(text));
        }
        match (command, reply) {
            (Command::Auth { correct: true }, _) => self.is_logged_in = true,
            // With several backends, the proxy itself may answer it.
            (Command::Multi, _) => self.transaction = Some(Vec::new()),
            _ if !self.is_logged_in => return false,
            (Command::Exec, Value::Array(results)) => {
                let queued = self.transaction.take().unwrap_or_default();
                return queued.len() == results.len()
                    && queued
                        .iter()
                        .zip(results)
                        .all(|(command, result)| self.accepts(history, command, result));
            }
            (Command::Exec, _) => {
                return self.transaction.take().is_some() && is_null(Value::NullArray);
            }
            (Command::Discard, _) => self.transaction = None,
            _ if self.transaction.is_some() => {
                self.transaction.get_or_insert_default().push(command);
                return is("QUEUED");
            }
            (Command::Watch { .. }, _) => {}
            (Command::Select(db), _) => self.db = *db,
            (Command::SetName(name), _) => self.name = Some(name),
            (Command::Hello(version), Value::Map(_) | Value::Array(_)) => {
                self.is_resp3 = *version == 3;
                return self.is_resp3 == matches!(reply, Value::Map(_));
            }
            (Command::Append { shard, token }, &Value::Integer(length)) => {
                return find(history, token) == Some(((*shard, self.db), (length - 1) as usize));
            }
            (Command::Echo(token), _) => return is(token),
            (Command::GetNothing, _) => return is_null(Value::NullBulk),
            (Command::GetName, _) => return self.name.map_or(is_null(Value::NullBulk), is),
            (Command::Enqueue(_), &Value::Integer(length)) => return length > 0,
            (Command::BlockingPop, Value::Array(key_and_item)) => return key_and_item.len() == 2,
            (Command::BlockingPop, _) => return is_null(Value::NullArray),
            (Command::Wait, _) => return *reply == Value::Integer(0),
            (Command::Subscribe(token), Value::Array(parts) | Value::Push(parts)) => {
                return parts.get(1) == Some(&Value::Bulk(token.clone().into()))
                    && self.is_resp3 == matches!(reply, Value::Push(_));
            }
            _ => return false,
        }
        is("OK")
    }

    fn accepts_error(&mut self, command: &Command, text: &str) -> bool {
        match command {
            _ if text.starts_with("ERR proxy:") => true,
            Command::Unknown(token) if text.contains(&format!("'{token}'")) => true,
            Command::Auth { correct: false } => {
                text.starts_with("WRONGPASS") || text.starts_with("ERR AUTH")
            }
            _ => !self.is_logged_in && (text.contains("NOAUTH") || text.starts_with("CROSSSLOT")),
        }
    }
}

/// With every client gone, servers hold only a few links, none blocked, subscribed or in `MULTI`.
fn no_leaked_links(history: &History) -> Verdict {
    for list in &history.client_lists {
        // The list includes the connection that asked for it.
        let is_clean = list.lines().count() <= history.link_allowance + 1
            && list.lines().all(|line| line.contains(" flags=N "));
        require(is_clean, || format!("a server still has:\n{list}"))?;
    }
    let links: usize = history.client_lists.iter().map(|list| list.lines().count() - 1).sum();
    let counter = |name| history.proxy_counter(name) as usize;
    // Asking the proxy takes a link, which may be a new one.
    let is_accounted = links <= counter("shared_links") + counter("idle_links")
        && counter("private_links") == counter("idle_links")
        && counter("clients") == 1;
    require(is_accounted, || {
        format!("the servers have {links} links, and the proxy says:\n{}", history.proxy_info)
    })
}
