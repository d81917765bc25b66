//! Uses a server through the `redis` crate. `cargo xtask interop` gives it the URLs.

use redis::{Client, Commands, RedisResult};

fn main() -> RedisResult<()> {
    for url in std::env::args().skip(1) {
        let client = Client::open(url)?;
        let (mut main, mut other) = (client.get_connection()?, client.get_connection()?);
        main.set::<_, _, ()>("count", 41)?;
        let piped: (i64, String) = redis::pipe().incr("count", 1).get("count").query(&mut main)?;
        assert_eq!(piped, (42, "42".into()));

        let (doubled,): (i64,) = redis::transaction(&mut main, &["count"], |main, pipe| {
            pipe.incr("count", main.get::<_, i64>("count")?).query(main)
        })?;
        assert_eq!(doubled, 84);

        main.rpush::<_, _, ()>("jobs", "one")?;
        assert_eq!(main.blpop::<_, [String; 2]>("jobs", 10.0)?, ["jobs", "one"]);

        let mut listener = other.as_pubsub();
        listener.subscribe("news")?;
        main.publish::<_, _, ()>("news", "hello")?;
        assert_eq!(listener.get_message()?.get_payload::<String>()?, "hello");
    }
    Ok(())
}
