"""Measures a grid of points with redis-benchmark, and prints a measurement CSV.

Usage: redis_benchmark_grid.py SERVER COMMAND > FILE.csv

SERVER is a redis-server or valkey-server program, which is started on a free loopback port.
"""

import csv
import os
import resource
import socket
import statistics
import subprocess
import sys
import time
from typing import NamedTuple

RUNS = 15
SECONDS = 0.2
KEYS = 1000
RESULTS = [
    "throughput",
    "round_trip_us.mean",
    "round_trip_us.p50",
    "round_trip_us.p99",
    "client.cpu",
    "server.cpu",
    "server.commands_per_read",
]


class Point(NamedTuple):
    callers: int
    pipeline: int
    value: int


GRID = [
    *(Point(c, p, 32) for c in (1, 2, 4, 8, 50, 150, 500) for p in (1, 8, 64)),
    *(Point(c, p, 32) for c in (1, 50) for p in (250, 1000)),
    *(Point(c, p, v) for c in (1, 8, 50) for p in (1, 8) for v in (1024, 4096, 16384)),
]
# The rows that a profile's fit may see; the others judge it.
FITTED = [
    *(Point(c, 1, 32) for c in (1, 4, 50, 500)),
    *(Point(c, p, 32) for c, p in ((2, 8), (8, 64), (50, 8), (1, 250), (50, 1000))),
    *(Point(*point) for point in ((1, 1, 16384), (8, 8, 1024), (8, 8, 16384))),
]
SIZES = sorted({point.value for point in GRID})


def counters(port: int) -> tuple[float, float, float]:
    """The server's CPU seconds, commands and reads."""
    text = subprocess.check_output(["redis-cli", "-p", str(port), "INFO"], text=True)
    info = dict(line.split(":", 1) for line in text.splitlines() if ":" in line)
    return (
        float(info["used_cpu_sys"]) + float(info["used_cpu_user"]),
        float(info["total_commands_processed"]),
        float(info["total_reads_processed"]),
    )


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def run(port: int, command: str, point: Point, requests: int) -> list[float]:
    """One run's figures, in the order of RESULTS."""
    options = {
        "-p": port,
        "-t": command,
        "-r": KEYS,
        "-n": requests,
        "-c": point.callers,
        "-P": point.pipeline,
        "-d": point.value,
        "--dbnum": SIZES.index(point.value),
    }
    arguments = [str(part) for option in options.items() for part in option]
    before, client_before = counters(port), children_cpu()
    text = subprocess.check_output(["redis-benchmark", "--csv", *arguments], text=True)
    client_cpu = children_cpu() - client_before
    cpu, commands, reads = (b - a for a, b in zip(before, counters(port), strict=True))
    rate, mean, _, p50, _, p99, _ = map(float, list(csv.reader(text.splitlines()))[-1][1:])
    seconds = requests / rate
    times = [1000 * ms for ms in (mean, p50, p99)]
    return [rate, *times, min(client_cpu / seconds, 1), min(cpu / seconds, 1), commands / reads]


def measure(port: int, command: str) -> dict[Point, list[list[float]]]:
    for size in SIZES:
        run(port, "set", Point(10, 10, size), 20 * KEYS)
    runs: dict[Point, list[list[float]]] = {point: [] for point in GRID}
    requests = {}
    for point in GRID:
        batch = point.callers * point.pipeline
        rate = run(port, command, point, max(10 * batch, 500 * point.pipeline))[0]
        requests[point] = max(round(rate * SECONDS / batch), 20) * batch
    for _ in range(RUNS):
        for point in GRID:
            runs[point].append(run(port, command, point, requests[point]))
    return runs


def main(program: str, command: str) -> None:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    os.sched_setaffinity(0, {0})
    settings = ["--port", str(port), "--bind", "127.0.0.1", "--save", ""]
    with subprocess.Popen([program, *settings], stdout=subprocess.DEVNULL) as server:
        try:
            os.sched_setaffinity(server.pid, {1})
            time.sleep(0.5)
            runs = measure(port, command)
        finally:
            server.terminate()

    def halves_differ(figures: list[list[float]]) -> float:
        even, odd = (statistics.median(run[0] for run in figures[i::2]) for i in (0, 1))
        return abs(even / odd - 1)

    version = subprocess.check_output([program, "--version"], text=True).split(" sha=")[0]
    noise = statistics.median(map(halves_differ, runs.values()))
    print(f"# {command.upper()} over loopback TCP, measured for this project on 2 virtual cores.")
    print(f"# {version} on core 1; redis-benchmark -t {command} -r {KEYS} on core 0.")
    print(f"# Median of {RUNS} interleaved runs of about {SECONDS} s.")
    print(f"# Two halves of the runs differ by {noise:.1%} in throughput at the median point.")
    keys = ["calls.main.command", "workload.callers", "calls.main.pipeline", "calls.main.value"]
    print(",".join([*keys, *RESULTS, "note"]))
    for point, figures in runs.items():
        medians = [round(statistics.median(column), 3) for column in zip(*figures, strict=True)]
        note = "fitted" if point in FITTED else ""
        print(",".join(map(str, [command.upper(), *point, *medians, note])))


if __name__ == "__main__":
    main(*sys.argv[1:])
