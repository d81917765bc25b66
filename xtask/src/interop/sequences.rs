//! Seeded command sequences, in which each command gets exactly one reply.

use resplan_netsim::faults::Dice;

pub const CONNECTIONS: usize = 3;
pub const PASSWORD: &str = "sesame";
/// The only lifetime that keys get, in seconds, unless they expire at once.
pub const LIFETIME: i64 = 100_000;
const PIPELINES: usize = 40;

/// One choice a line or between bars; `;` joins commands, and `$` marks a blank to fill.
pub const COMMON: &str = "
    GET $s | SET $s $v | SET $s $n | SET $s $v NX | SET $s $v XX GET | SET $s $v KEEPTTL
    SET $s $v EX $t | SET $s $v NX XX | SET $s $v EX 1 PX 1 | SETNX $s $v | SETEX $s $t $v
    PSETEX $s 0 $v | GETDEL $s | MGET $s $k | MSET $s $v $s $n | APPEND $s $v | STRLEN $s
    INCR $s | DECR $s | INCRBY $s $n | DECRBY $s $n
    DEL $k $k | UNLINK $k | EXISTS $k $k | TYPE $k | EXPIRE $k $t | PEXPIRE $k -1 | TTL $k
    PERSIST $k | KEYS * | KEYS [l-s]? | DBSIZE
    HSET $h $v $n | HGET $h $v | HMGET $h $v $v | HGETALL $h | HDEL $h $v | HLEN $h
    HINCRBY $h $v $n
    LPUSH $l $v $v | RPUSH $l $v | LPOP $l | RPOP $l $n | LLEN $l | LRANGE $l $n $n
    BLPOP $l $l 0.002 | BRPOP $l 0.002 | BLPOP $l -1
    SADD $e $v $v | SREM $e $v | SCARD $e | SISMEMBER $e $v | SMEMBERS $e | SPOP $e 100
    ZADD $z $f $v $f $v | ZREM $z $v | ZCARD $z | ZSCORE $z $v | ZRANGE $z $n $n
    ZRANGE $z 0 -1 WITHSCORES | ZPOPMIN $z | ZPOPMIN $z $n
    MULTI | EXEC | EXEC | DISCARD | WATCH $k | UNWATCH | MULTI; INCR $s; LPOP $l; EXEC
    WATCH $s; MULTI; SET $s $v; EXEC | MULTI; SELECT $d; GET $s; EXEC
    PING | PING $v | ECHO $v | SELECT $d | HELLO 2 | HELLO 3 | HELLO 4 | HELLO 3 SETNAME a
    RESET; AUTH default sesame | AUTH sesame | HELLO 2 AUTH default sesame
    CLIENT SETNAME $v | CLIENT SETNAME a; CLIENT GETNAME | CLIENT NONSENSE | NONSENSE $v
    CONFIG GET maxclients | CONFIG SET maxclients x | SLOWLOG RESET | SLOWLOG GET 0
    PUBLISH news $v | PUBLISH nobody $v | DISCARD; SUBSCRIBE quiet; PING; GET $s; UNSUBSCRIBE quiet";

/// What the proxy must carry, though `resplan serve` lacks it.
pub const REDIS_ONLY: &str = "
    EVAL return{KEYS[1],1,{}} 1 $k | RENAME $k $k | LMOVE $l $l LEFT RIGHT | SETRANGE $s 1 $v
    BLMOVE $l $l LEFT RIGHT 0.002 | BZPOPMIN $z 0.002 | XADD x 1-* $v $v | XREAD STREAMS x 0
    XREAD BLOCK 2 STREAMS x 0 | GETEX $s PERSIST | CLIENT NO-EVICT on | READONLY | MOVE $k 1";

/// Later releases than 7.0 may leave these unanswered in a pipeline.
pub const WRONG_LOGINS: &str = "
    AUTH default guess | AUTH default | AUTH a b c | HELLO 3 AUTH default guess";

pub type Words = Vec<String>;

/// Commands that one connection sends in one write.
pub struct Pipeline {
    pub connection: usize,
    pub commands: Vec<Words>,
}

pub fn generate(seed: u64, templates: &str) -> Vec<Pipeline> {
    let mut dice = Dice::new(seed);
    let choices: Vec<_> = templates.trim().split(['|', '\n']).map(str::trim).collect();
    let mut pipelines = Vec::new();
    for connection in 0..CONNECTIONS {
        let commands = vec![fill(&format!("AUTH default {PASSWORD}"), &mut dice)];
        pipelines.extend((!dice.one_in(8)).then_some(Pipeline { connection, commands }));
    }
    for _ in 0..PIPELINES {
        let mut commands = Vec::new();
        for _ in 0..=dice.below(5) {
            let choice = dice.pick(&choices);
            // Redis drops a client that is logged out while long replies wait for it.
            if choice.starts_with("RESET") {
                commands.clear();
            }
            commands.extend(choice.split("; ").map(|template| fill(template, &mut dice)));
            if !choice.contains(';') && !choice.contains("AUTH") && dice.one_in(15) {
                miscount(commands.last_mut().expect("one was just added"), &mut dice);
            }
        }
        pipelines.push(Pipeline { connection: dice.below(CONNECTIONS), commands });
    }
    pipelines
}

fn fill(template: &str, dice: &mut Dice) -> Words {
    let mut word = |word: &str| match word.strip_prefix('$') {
        None => word.into(),
        Some("v") => dice.pick(&["a", "b", "c", "", "7", "two words", "\r\n$1\r\né"]).into(),
        Some("n") => {
            dice.pick(&["0", "1", "2", "5", "-1", "-3", "01", "x", "9223372036854775807"]).into()
        }
        Some("f") => dice.pick(&["0", "1", "1.5", "-0.25", "1e3", "inf", "-inf", "nan"]).into(),
        Some("t") => dice.pick(&[LIFETIME, LIFETIME, 0, -1, i64::MAX]).to_string(),
        Some("d") => dice.pick(&["0", "0", "0", "1", "16"]).into(),
        Some(kind) => {
            let is_any = kind == "k" || dice.one_in(10);
            let kind = if is_any { dice.pick(&["s", "l", "h", "e", "z"]) } else { kind };
            format!("{kind}{}", dice.below(2))
        }
    };
    template.split(' ').map(&mut word).collect()
}

/// One argument too few or too many.
fn miscount(command: &mut Words, dice: &mut Dice) {
    // Without its count, SPOP picks at random.
    if command.len() > 1 && command[0] != "SPOP" && dice.one_in(2) {
        command.pop();
    } else {
        command.push("extra".into());
    }
}
