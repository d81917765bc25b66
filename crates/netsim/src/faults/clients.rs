//! The clients: what they send, how they fragment it, and when they walk away.

use std::cell::RefCell;
use std::io;
use std::rc::Rc;
use std::time::Duration;

use resplan_net::Peer;
use resplan_resp::{Value, encode};
use tokio::time::sleep;
use turmoil::net::TcpStream;

use super::Dice;
use super::history::{Command, Conversation, DATABASES, History, PASSWORD};
use super::world::{FAULTS_END, HEALED, PORT, PROXY};

async fn connect(host: &str) -> io::Result<Peer> {
    Ok(Peer::new(Box::new(TcpStream::connect((host, PORT)).await?)))
}

/// Connects and logs in, if there is a password to give.
pub(super) async fn operator(host: &str) -> io::Result<Peer> {
    let mut peer = connect(host).await?;
    peer.ask(&format!("AUTH default {PASSWORD}")).await?;
    Ok(peer)
}

/// One connection of a client.
struct Visit {
    peer: Peer,
    number: usize,
    tokens: usize,
    history: Rc<RefCell<History>>,
}

/// Misbehaves while the faults last, then requires a clean run through every class of command.
pub(super) async fn run(mut dice: Dice, history: Rc<RefCell<History>>) -> io::Result<()> {
    while turmoil::elapsed() < FAULTS_END {
        // The proxy may rightly disconnect a client whose link has failed.
        let outcome = Visit::open(&history).await?.wander(&mut dice).await;
        if outcome.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::InvalidData) {
            return outcome;
        }
    }
    sleep(HEALED.saturating_sub(turmoil::elapsed())).await;
    let mut visit = Visit::open(&history).await?;
    let mut commands =
        Vec::from_iter(history.borrow().has_password.then_some(Command::Auth { correct: true }));
    commands.extend([visit.append(0), Command::Multi, visit.append(1), Command::Exec]);
    commands.extend([
        Command::Enqueue(visit.token()),
        Command::BlockingPop,
        Command::Echo(visit.token()),
    ]);
    visit.send(commands, &mut dice).await?;
    visit.collect(usize::MAX).await?;
    match history.borrow().conversations[visit.number]
        .replies
        .iter()
        .find(|reply| matches!(reply, Value::Error(_)))
    {
        Some(Value::Error(text)) => {
            Err(io::Error::other(format!("after healing: {}", text.escape_ascii())))
        }
        _ => Ok(()),
    }
}

impl Visit {
    async fn open(history: &Rc<RefCell<History>>) -> io::Result<Self> {
        let peer = connect(PROXY).await?;
        let conversations = &mut history.borrow_mut().conversations;
        conversations.push(Conversation::default());
        Ok(Self { peer, number: conversations.len() - 1, tokens: 0, history: Rc::clone(history) })
    }

    async fn wander(mut self, dice: &mut Dice) -> io::Result<()> {
        if self.history.borrow().has_password && !dice.one_in(6) {
            self.send(vec![Command::Auth { correct: true }], dice).await?;
        }
        while turmoil::elapsed() < FAULTS_END {
            let mut commands: Vec<_> =
                (0..=dice.below(6)).flat_map(|_| self.operation(dice)).collect();
            match dice.below(12) {
                0 => {
                    commands.push(Command::Subscribe(self.token()));
                    self.send(commands, dice).await?;
                    return self.collect(usize::MAX).await;
                }
                1..=3 => {
                    // Leaves with replies unread, perhaps in the middle of a transaction.
                    commands.truncate(1 + dice.below(commands.len()));
                    let read = dice.below(commands.len());
                    self.send(commands, dice).await?;
                    return self.collect(read).await;
                }
                4..=6 => {
                    // Waits for replies in the middle of an operation, as interactive clients do.
                    let later = commands.split_off(dice.below(commands.len()));
                    self.send(commands, dice).await?;
                    self.collect(usize::MAX).await?;
                    self.send(later, dice).await?;
                }
                _ => self.send(commands, dice).await?,
            }
            if !dice.one_in(3) {
                self.collect(usize::MAX).await?;
            }
        }
        self.collect(usize::MAX).await
    }

    fn operation(&mut self, dice: &mut Dice) -> Vec<Command> {
        let shard = dice.below(2);
        match dice.below(24) {
            0..=3 => vec![Command::Echo(self.token())],
            4..=11 => vec![self.append(shard)],
            12..=14 => {
                let watch = dice.one_in(4).then_some(Command::Watch { shard });
                let end = if dice.one_in(5) { Command::Discard } else { Command::Exec };
                watch
                    .into_iter()
                    .chain([Command::Multi, self.append(shard), self.append(shard), end])
                    .collect()
            }
            15 => vec![Command::Enqueue(self.token()), Command::BlockingPop],
            16 => vec![Command::BlockingPop],
            17 => vec![Command::GetNothing],
            18 => vec![Command::Wait],
            19 => vec![Command::Unknown(self.token())],
            20 => vec![Command::Select(dice.below(DATABASES))],
            21 => vec![Command::Hello(dice.pick(&[2, 3])), Command::GetNothing],
            22 => vec![Command::Auth { correct: false }],
            _ => vec![Command::GetName, Command::SetName(self.token())],
        }
    }

    fn token(&mut self) -> String {
        self.tokens += 1;
        format!("#{}.{}", self.number, self.tokens)
    }

    fn append(&mut self, shard: usize) -> Command {
        Command::Append { shard, token: self.token() }
    }

    async fn send(&mut self, commands: Vec<Command>, dice: &mut Dice) -> io::Result<()> {
        let mut wire = Vec::new();
        for words in commands.iter().map(|command| command.words(self.number)) {
            match dice.below(16) {
                0 => wire.extend(format!("\r\n*0\r\n{words}\n").bytes()),
                _ => encode::command(&mut wire, &words.split(' ').collect::<Vec<_>>()),
            }
        }
        self.history.borrow_mut().conversations[self.number].commands.extend(commands);
        let mut rest = wire.as_slice();
        while !rest.is_empty() {
            let size = if dice.one_in(2) { rest.len() } else { 1 + dice.below(rest.len()) };
            self.peer.send(rest.split_off(..size).unwrap_or_default()).await?;
            sleep(Duration::from_millis(dice.pick(&[0, 1, 1, 2]))).await;
        }
        Ok(())
    }

    /// Reads up to `most` of the replies that are due.
    async fn collect(&mut self, most: usize) -> io::Result<()> {
        let due = |talk: &Conversation| talk.commands.len() - talk.replies.len();
        let count = due(&self.history.borrow().conversations[self.number]).min(most);
        for _ in 0..count {
            let reply = self.peer.reply().await?;
            self.history.borrow_mut().conversations[self.number].replies.push(reply);
        }
        Ok(())
    }
}
