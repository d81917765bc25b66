"""Offers open-loop GETs to redis-py's BlockingConnectionPool, and prints what happened as JSON.

The only argument is a JSON object of `Settings`. Each call runs on a thread, as in a web server.
"""

import json
import random
import statistics
import sys
import threading
import time
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import redis

KEY = "resplan:00000000"
CAUSES = ("pool_exhausted", "timeout", "maxclients", "connection")


@dataclass(frozen=True)
class Settings:
    """Times are in seconds."""

    port: int
    direct_port: int
    rate: float
    poisson: bool
    warmup: float
    duration: float
    instances: int
    pool_max: int
    max_wait: float | None
    timeout: float | None
    connect_timeout: float | None
    stall: tuple[float, float] | None


@dataclass(frozen=True)
class Call:
    intended: float
    ended: float
    failure: str | None


def cause(error: redis.RedisError) -> str:
    if isinstance(error, redis.TimeoutError):
        return "timeout"
    if "No connection available" in str(error):
        return "pool_exhausted"
    return "maxclients" if "max number of clients" in str(error) else "connection"


def arrivals(settings: Settings) -> Iterator[float]:
    luck, at = random.Random(1), 0.0
    while at < settings.warmup + settings.duration:
        yield at
        at += luck.expovariate(settings.rate) if settings.poisson else 1 / settings.rate


def sleep_until(moment: float) -> None:
    time.sleep(max(0.0, moment - time.perf_counter()))


class Watcher(threading.Thread):
    """Stalls the server on time, and takes the counts of connections from the server itself."""

    def __init__(self, settings: Settings, opens: float) -> None:
        super().__init__()
        self.settings, self.opens = settings, opens
        self.server = redis.Redis(port=settings.direct_port, socket_timeout=None)
        self.server.set(KEY, "x" * 32)
        self.peak = self.dials = self.rejected = 0

    def look(self) -> tuple[int, int]:
        info = self.server.info("clients", "stats")
        self.peak = max(self.peak, info["connected_clients"] - 1)
        return info["total_connections_received"], info["rejected_connections"]

    def run(self) -> None:
        sleep_until(self.opens)
        accepted_before, rejected_before = self.look()
        if self.settings.stall:
            at, length = self.settings.stall
            sleep_until(self.opens + at)
            self.server.execute_command("DEBUG", "SLEEP", length)  # type: ignore[no-untyped-call]
        while time.perf_counter() < self.opens + self.settings.duration:
            self.look()
            time.sleep(0.05)
        accepted, rejected = self.look()
        self.rejected = rejected - rejected_before
        self.dials = accepted - accepted_before + self.rejected


def client(settings: Settings) -> redis.Redis:
    pool = redis.BlockingConnectionPool(  # type: ignore[no-untyped-call]
        host="127.0.0.1",
        port=settings.port,
        max_connections=settings.pool_max,
        timeout=settings.max_wait,
        socket_timeout=settings.timeout,
        socket_connect_timeout=settings.connect_timeout,
    )
    return redis.Redis(connection_pool=pool)


def run(settings: Settings) -> dict[str, float]:
    clients = [client(settings) for _ in range(settings.instances)]
    calls: list[Call] = []

    def call(instance: redis.Redis, intended: float) -> None:
        failure = None
        try:
            instance.get(KEY)
        except redis.RedisError as error:
            failure = cause(error)
        calls.append(Call(intended, time.perf_counter(), failure))

    start = time.perf_counter() + 0.2
    opens = start + settings.warmup
    watcher = Watcher(settings, opens)
    watcher.start()
    with ThreadPoolExecutor(max_workers=10_000) as workers:
        for index, at in enumerate(arrivals(settings)):
            sleep_until(start + at)
            workers.submit(call, clients[index % len(clients)], start + at)
    watcher.join()

    counted = [each for each in calls if opens <= each.ended < opens + settings.duration]
    micros = [(each.ended - each.intended) * 1e6 for each in counted if each.failure is None]
    failures = Counter(each.failure for each in counted)
    return {
        "throughput": round(len(micros) / settings.duration, 1),
        "latency_us.mean": round(statistics.fmean(micros)),
        "latency_us.p99": round(statistics.quantiles(micros, n=100)[98]),
        "error_rate": round(1 - len(micros) / len(counted), 5),
        **{f"errors.{name}": failures[name] for name in CAUSES},
        "counts.dials": watcher.dials,
        "server.connections_peak": watcher.peak,
        "server.rejected_connections": watcher.rejected,
    }


if __name__ == "__main__":
    results = run(Settings(**json.loads(sys.argv[1])))
    print(json.dumps({"version": redis.__version__, "results": results}))
