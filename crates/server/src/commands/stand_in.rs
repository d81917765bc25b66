//! Lets a simulation, which knows each reply's size and delay, answer in place of the store.

use super::{Call, Outcome, Spec, Words, server};
use crate::client::Blocked;

/// Answers every command that has arguments. Transactions and limits work as ever.
pub trait StandIn {
    /// Appends the reply. If it returns a time, the client is blocked until then.
    fn answer(&mut self, args: &[&[u8]], reply: &mut Vec<u8>) -> Option<u64>;
}

pub(super) static SPEC: Spec = server("STAND-IN", -2, answer);

fn answer(call: &mut Call<'_>, args: Words<'_>) -> Outcome {
    let stand_in = call.server.stand_in.as_mut().expect("only a stand-in has this command");
    let deadline = stand_in.answer(args, &mut call.reply.bytes);
    if deadline.is_some() && call.may_block {
        let reply = Some(std::mem::take(&mut call.reply.bytes));
        call.server.block(call.conn, Blocked { deadline, reply, ..Blocked::default() });
    }
    Ok(())
}
