"""Uses the server on a loopback port through redis-py, with its default settings."""

import sys

import redis


def main(port: int) -> None:
    clients = [redis.Redis("127.0.0.1", port) for _ in range(20)]
    for count, client in enumerate(clients, start=1):
        assert client.incr("count") == count
    info = clients[0].info()
    if "proxy_mode" in info:
        assert (info["proxy_shared_links"], info["proxy_private_links"]) == (1, 0), info

    client = clients[0]
    with client.pipeline(transaction=False) as pipeline:
        pipeline.set("a", 1)
        pipeline.get("a")
        assert pipeline.execute() == [True, b"1"]
    with client.pipeline() as transaction:
        transaction.watch("a")  # type: ignore[no-untyped-call]
        transaction.multi()
        transaction.incr("a")
        transaction.incr("a")
        assert transaction.execute() == [2, 3]
    client.hset("hash", mapping={"field": "value"})
    assert client.hgetall("hash") == {b"field": b"value"}
    client.rpush("jobs", "one")
    assert list(client.blpop(["jobs"], 10) or []) == [b"jobs", b"one"]

    listener = client.pubsub()
    listener.subscribe("news")
    assert (listener.get_message(timeout=60) or {})["type"] == "subscribe"
    assert client.publish("news", "hello") == 1
    assert (listener.get_message(timeout=60) or {})["data"] == b"hello"
    print(f"version {redis.__version__}, 20 clients on one shared link")


if __name__ == "__main__":
    main(int(sys.argv[1]))
