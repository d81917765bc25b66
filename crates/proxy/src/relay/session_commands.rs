//! The commands that are about a connection, and so mean something else through a proxy.

use resplan_resp::command::session::{
    Hello, NOT_AN_INTEGER, SYNTAX_ERROR, client_name, wrong_arity,
};
use resplan_resp::io::Io;
use resplan_resp::{Args, parse_integer};

use super::Network;
use super::hooks::{Hook, Local, Switch};
use super::requests::{Verdict, Visit, wire};
use super::session::Exit;
use crate::{Access, Mode};

const NO_KILL: &str = "ERR proxy: CLIENT KILL could close a shared link; send it to the backend";
const NO_NOTIFICATIONS: &str = "ERR proxy: maintenance notifications are not relayed";
const PROXY_USAGE: &str = "ERR proxy: expected PROXY MODE SHARED|PRIVATE or PROXY DRAIN ON|OFF";

impl<N: Network> Visit<'_, '_, N> {
    /// A pinned client has no replies pending here, so its state is known.
    pub fn take_session_command(&mut self, name: &str, args: Args<'_>) -> Verdict {
        let session = self.session();
        let (is_pinned, is_opaque, is_dedicated) =
            (session.pin.is_some(), session.is_opaque(), session.is_dedicated());
        match name {
            // A web page can be made to send HTTP here.
            "POST" | "HOST:" => self.turn.proxy.tables.expel(self.client, Exit::AtOnce),
            "CLIENT" if args.is(1, "KILL") => return self.refuse(NO_KILL),
            _ if is_dedicated => self.forward(None, args),
            "QUIT" => {
                self.answer(b"+OK\r\n");
                self.quit();
            }
            "RESET" if args.len() == 1 => return self.reset(),
            "SCRIPT" if args.is(1, "DEBUG") => return self.dedicate(None, args),
            "CLIENT" if args.len() > 1 => return self.take_client_command(args),
            "INFO" if !is_opaque => self.take_info(args),
            "PROXY" if !is_opaque => self.take_switch(args),
            "HELLO" if args.len() == 1 => self.forward(None, args),
            "AUTH" | "HELLO" | "SELECT" if is_pinned => return self.dedicate(None, args),
            "AUTH" | "HELLO" | "SELECT" if self.session().pending() > 0 => {
                return Verdict::AfterReplies;
            }
            "AUTH" | "HELLO" | "SELECT" => {
                if let Err(message) = self.change_identity(name, args) {
                    self.answer_error(&message);
                }
            }
            _ => self.forward(None, args),
        }
        Verdict::Taken
    }

    /// Before a newcomer does anything but log in, asks whether the backend has gained a password.
    #[cold]
    pub fn vet(&mut self, args: Args<'_>) -> Verdict {
        let (now, key) = (self.turn.now, self.session().key);
        if args.is(0, "AUTH") || args.is(0, "HELLO") && args.is(2, "AUTH") {
            return Verdict::Taken;
        }
        if self.turn.proxy.tables.identities.is_trusted(now, key) {
            self.session().is_vetted = true;
            return Verdict::Taken;
        }
        let probe = wire(&["AUTH", "default", ""]);
        self.send_hooked(None, Access::Shared, &probe, Hook::Vet { asked_at: now });
        Verdict::AfterReplies
    }

    /// Runs the command on a link that already has the new identity, where it changes nothing.
    /// So the backend checks every client's password, and writes every reply.
    fn change_identity(&mut self, name: &str, args: Args<'_>) -> Result<(), String> {
        let key = self.session().key;
        let mut identity = self.turn.proxy.tables.identities.get(key).clone();
        let mut words: Vec<_> = args.iter().collect();
        let mut new_name = None;
        let is_login =
            name == "AUTH" || words.iter().any(|word| word.eq_ignore_ascii_case(b"AUTH"));
        match (name, &words[1..]) {
            ("SELECT", [db]) => identity.db = parse_integer(db).ok_or(NOT_AN_INTEGER)?,
            ("AUTH", login @ ([_] | [_, _])) => {
                identity.login = login.iter().map(|word| word.to_vec()).collect()
            }
            ("AUTH", [_, ..]) => return Err(SYNTAX_ERROR.into()),
            ("HELLO", options) => {
                let hello = Hello::parse(options)?;
                identity.protocol = hello.protocol.unwrap_or(identity.protocol);
                new_name = hello.name.map(<[u8]>::to_vec);
                words.truncate(2);
                if let Some([user, password]) = hello.login {
                    identity.login = vec![user.to_vec(), password.to_vec()];
                    words.extend([b"AUTH", user, password]);
                }
            }
            _ => return Err(wrong_arity(name)),
        }
        self.session().next_key = Some(self.turn.proxy.tables.identities.acquire(identity));
        let hook = Hook::Become { name: new_name, is_login };
        self.send_hooked(None, Access::Shared, &wire(&words), hook);
        self.session().resume_at = Some(0);
        Ok(())
    }

    fn reset(&mut self) -> Verdict {
        if self.session().pending() > 0 {
            return Verdict::AfterReplies;
        }
        let (now, client) = (self.turn.now, self.client);
        self.turn.route(|router, ports| router.client_left(now, client, ports));
        let anonymous = self.turn.proxy.tables.identities.acquire_anonymous();
        let session = self.session();
        (session.pin, session.name, session.is_vetted) = (None, Vec::new(), false);
        let old = std::mem::replace(&mut session.key, anonymous);
        self.turn.proxy.tables.identities.release(old);
        self.answer(b"+RESET\r\n");
        Verdict::Taken
    }

    fn take_client_command(&mut self, args: Args<'_>) -> Verdict {
        let subcommand = args[1].to_ascii_uppercase();
        let local = match (subcommand.as_slice(), args.len()) {
            (b"SETNAME", 3) if client_name(&args[2]).is_ok() => Local::SetName(args[2].to_vec()),
            (b"GETNAME", 2) => Local::GetName,
            (b"SETINFO", 4) => Local::SetInfo,
            (b"ID", 2) => Local::Id,
            (b"INFO", 2) => Local::Info,
            (b"MAINT_NOTIFICATIONS", _) => return self.refuse(NO_NOTIFICATIONS),
            (
                b"REPLY" | b"TRACKING" | b"CACHING" | b"NO-EVICT" | b"NO-TOUCH" | b"CAPA"
                | b"IMPORT-SOURCE",
                _,
            ) => {
                return self.dedicate(None, args);
            }
            // The first five are malformed here, and the rest leave the link as it is.
            (
                b"SETNAME" | b"GETNAME" | b"SETINFO" | b"ID" | b"INFO" | b"LIST" | b"HELP"
                | b"PAUSE" | b"UNPAUSE" | b"UNBLOCK" | b"GETREDIR" | b"TRACKINGINFO",
                _,
            ) => {
                self.forward(None, args);
                return Verdict::Taken;
            }
            _ => return self.take_unknown(None, args),
        };
        if self.session().is_opaque() {
            return self.dedicate(None, args);
        }
        self.send_hooked(None, Access::Shared, &wire(&["PING"]), Hook::Local(local));
        Verdict::Taken
    }

    fn take_info(&mut self, args: Args<'_>) {
        let asks = |section| (1..args.len()).any(|index| args.is(index, section));
        if args.len() == 1 || ["proxy", "default", "all", "everything"].into_iter().any(asks) {
            let section = self.turn.proxy.info(self.turn.network.io().usage());
            self.send_hooked(None, Access::Shared, args.wire(), Hook::Info(section));
        } else {
            self.forward(None, args);
        }
    }

    fn take_switch(&mut self, args: Args<'_>) {
        let switches = [
            ("MODE", "SHARED", Switch::Mode(Mode::Shared)),
            ("MODE", "PRIVATE", Switch::Mode(Mode::Private)),
            ("DRAIN", "ON", Switch::Drain(true)),
            ("DRAIN", "OFF", Switch::Drain(false)),
        ];
        let Some((.., switch)) = switches
            .into_iter()
            .find(|(what, how, _)| args.len() == 3 && args.is(1, what) && args.is(2, how))
        else {
            return self.answer_error(PROXY_USAGE);
        };
        self.send_hooked(
            None,
            Access::Shared,
            &wire(&["CONFIG", "GET", "timeout"]),
            Hook::Switch(switch),
        );
        self.session().resume_at = Some(0);
    }
}
