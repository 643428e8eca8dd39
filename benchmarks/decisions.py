"""Inline decisions over HTTP, with labels and ten rules on: how long a caller waits, and what a kill loses.

python -m benchmarks.decisions [one_client] [many_clients] [--seconds 30]
python -m benchmarks.decisions kills [--kills 50]

The callers run in this process, on raw sockets, so that they take little of the machine from the monitor.
"""

import argparse
import asyncio
import contextlib
import json
import os
import random
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import requests
import uvloop

from benchmarks.printing import show
from benchmarks.workloads import CARDS, blocks, json_lines, live, start, timed
from monitor import Monitor
from tests.servers import free_address, wait_for

_TOKEN = "the-benchmark's-token"
_HISTORY = 200_000  # events, from which the classifier is trained before the first request
_CARDS = 20_000
_MANY = 64
_MAX_RATE = 12_000  # decisions a second, for which events are prepared
_RULES = {
    "listed": ("card IN blocked", "block"),
    "young": ("amount > 500 AND age_days < 2", "block"),
    "huge": ("amount > 5000", "block"),
    "burst": ("charges_10m > 8", "review"),
    "spree": ("spent_1d > 6000 AND category <> 'travel'", "review"),
    "testing": ("amount < 1.2 AND cards_1h > 5000", "review"),
    "abroad": ("country <> ip_country AND amount > 200", "review"),
    "night": ("score > 2.5 AND hour(ts) < 5 AND category IN ('online', 'travel')", "review"),
    "odd_merchant": ("merchant LIKE 'm49%' AND amount BETWEEN 150 AND 160", "review"),
    "rent": ("merchant = 'm77' AND age_days > 365", "allow"),
}


class Answer(NamedTuple):
    event: int
    seconds: float
    status: int
    body: bytes


def _config(folder: Path, **more: Any) -> dict[str, Any]:
    (folder / "blocked.txt").write_text("".join(f"c{card}\n" for card in range(_CARDS - 10, _CARDS + 100_000)))
    config = CARDS | live()
    config["state"] |= {"secret": "the benchmark's secret"} | more
    return config | {
        "source": "http",
        "api": {"listen": free_address(), "token": _TOKEN},
        "labels": {"column": "fraud", "delay": "1h"},
        "windows": {
            "charges_10m": {"by": "card", "over": "10m"},
            "spent_1d": {"by": "card", "over": "1d", "sum": "amount"},
            "cards_1h": {"by": "merchant", "over": "1h", "distinct": "card"},
        },
        "lists": {"blocked": {"file": str(folder / "blocked.txt")}},
        "rules": [{"name": name, "when": when, "action": action} for name, (when, action) in _RULES.items()],
    }


def _payments(count: int) -> pd.DataFrame:
    frame = pd.concat(blocks("labelled", count, _CARDS))
    generator = np.random.default_rng(0)
    ip_country = np.where(generator.random(count) < 0.02, "FR", "DE")
    return frame.assign(age_days=generator.integers(1000, size=count), country="DE", ip_country=ip_country)


@contextlib.contextmanager
def _serving(folder: Path, config: dict[str, Any]) -> Iterator[subprocess.Popen[bytes]]:
    """It is killed at the end of the block."""
    with start(folder, config, "run") as process:
        try:
            ready = f"http://{config['api']['listen']}/readyz"
            wait_for(lambda: process.poll() is not None or requests.get(ready, timeout=300).ok, 300)
            if process.poll() is not None:
                raise RuntimeError("the monitor did not start")
            yield process
        finally:
            process.kill()


async def _call(address: str, bodies: list[bytes], events: Iterator[int], until: float, answers: list[Answer]) -> None:
    """One caller, who sends the next event as soon as the last is answered, until the time or the server ends."""
    head = f"POST /v1/events HTTP/1.1\r\nHost: {address}\r\nAuthorization: Bearer {_TOKEN}\r\n".encode()
    head += b"Content-Type: application/json\r\nContent-Length: %d\r\n\r\n%b"
    host, _, port = address.partition(":")
    with contextlib.suppress(ConnectionError, asyncio.IncompleteReadError):
        reader, writer = await asyncio.open_connection(host, int(port))
        with contextlib.closing(writer):
            while (started := time.perf_counter()) < until and (event := next(events, None)) is not None:
                writer.write(head % (len(bodies[event]), bodies[event]))
                headers = await reader.readuntil(b"\r\n\r\n")
                length = int(headers.partition(b"content-length: ")[2].partition(b"\r")[0])
                body = await reader.readexactly(length)
                answers.append(Answer(event, time.perf_counter() - started, int(headers[9:12]), body))


def _load(
    config: dict[str, Any],
    bodies: list[bytes],
    events: Iterator[int],
    clients: int,
    seconds: float,
    victim: subprocess.Popen[bytes] | None = None,
) -> list[Answer]:
    """A `victim` is killed after the seconds, with requests under way."""
    answers: list[Answer] = []

    async def all_callers() -> None:
        until = np.inf if victim else time.perf_counter() + seconds
        if victim:
            asyncio.get_running_loop().call_later(seconds, victim.kill)
        await asyncio.gather(*(_call(config["api"]["listen"], bodies, events, until, answers) for _ in range(clients)))

    uvloop.run(all_callers())
    return answers


def _cpu_seconds(pid: int) -> float:
    """Linux only."""
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def waiting(folder: Path, loads: dict[str, int], seconds: float) -> None:
    config = _config(folder)
    frame = _payments(_HISTORY + int((_MAX_RATE + 1000) * (seconds + 2)))
    frame[:_HISTORY].to_parquet(folder / "history.parquet")
    timed(folder, config, "replay", "history.parquet", "--state", "state")
    bodies = json_lines(frame[_HISTORY:]).splitlines()
    events = iter(range(len(bodies)))
    with _serving(folder, config) as process:
        for name, clients in loads.items():
            _load(config, bodies, events, clients, 2)
            started, cpu = time.perf_counter(), _cpu_seconds(process.pid)
            answers = _load(config, bodies, events, clients, seconds)
            rate = len(answers) / (time.perf_counter() - started)
            cpu = _cpu_seconds(process.pid) - cpu
            median, high, most = np.quantile([each.seconds * 1000 for each in answers], [0.5, 0.99, 1])
            show(
                name,
                a_second=rate,
                median_ms=median,
                p99_ms=high,
                most_ms=most,
                cpu_ms_each=1000 * cpu / len(answers),
                refused=sum(each.status != 200 for each in answers),
                not_allowed=sum(b'"action":"allow"' not in each.body for each in answers),
            )


def kills(folder: Path, count: int) -> None:
    """After each kill, all that was under way is sent again, and so is all that the killed process had answered."""
    config = _config(folder, every="1s")
    frame = _payments(_MAX_RATE * (count + 1))
    bodies, chance = json_lines(frame).splitlines(), random.Random(0)
    first: dict[int, Any] = {}
    sent = checked = changed = 0

    def new_events() -> Iterator[int]:
        nonlocal sent
        while sent < len(bodies):
            sent += 1
            yield sent - 1

    for kill in range(count + 1):
        with _serving(folder, config) as process:
            for event, answer in _sent_again(config, bodies, range(checked, sent)):
                changed += first.setdefault(event, answer) != answer
            checked = sent
            if kill == count:
                changed += sum(first[event] != answer for event, answer in _sent_again(config, bodies, range(sent)))
                break
            answers = _load(config, bodies, new_events(), _MANY, chance.uniform(0.05, 2), process)
            first |= {each.event: json.loads(each.body) for each in answers if each.status == 200}
    lost, unlike = _against_a_replay(frame, first, config)
    show(f"{count} kills", answered=len(first), changed=changed, lost=lost, unlike_a_replay=unlike)
    if changed or lost or unlike:
        raise SystemExit(1)


def _sent_again(config: dict[str, Any], bodies: list[bytes], events: range) -> Iterator[tuple[int, Any]]:
    for start_at in range(0, len(events), 5000):
        some = events[start_at : start_at + 5000]
        body = b"[%b]" % b",".join(bodies[event] for event in some)
        url = f"http://{config['api']['listen']}/v1/events"
        headers = {"Authorization": f"Bearer {_TOKEN}"}
        response = requests.post(url, body, headers=headers, timeout=300)
        response.raise_for_status()
        yield from zip(some, response.json(), strict=True)


def _against_a_replay(frame: pd.DataFrame, answers: dict[int, Any], config: dict[str, Any]) -> tuple[int, int]:
    """A model's version counts the events that it has learned, so it gives the order, and a lost one shows twice."""
    places = {event: int(answer["model_version"].partition("+")[2]) for event, answer in answers.items()}
    order = sorted(places, key=places.__getitem__)
    lost = len(order) - len(set(places.values()))
    scores = Monitor(config).process(frame.iloc[order]).scores.astype({"score": object})
    replayed = scores[["score", "action", "rules"]].where(scores.notna(), None).to_numpy().tolist()
    given = [[answers[each]["score"], answers[each]["action"], ",".join(answers[each]["rules"])] for each in order]
    return lost, sum(one != other for one, other in zip(replayed, given, strict=True))


def main() -> None:
    loads = {"one_client": 1, "many_clients": _MANY}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=list(loads))
    parser.add_argument("--seconds", type=float, default=30)
    parser.add_argument("--kills", type=int, default=50)
    options = parser.parse_args()
    if chosen := {name: clients for name, clients in loads.items() if name in options.parts}:
        with tempfile.TemporaryDirectory() as folder:
            waiting(Path(folder), chosen, options.seconds)
    if "kills" in options.parts:
        with tempfile.TemporaryDirectory() as folder:
            kills(Path(folder), options.kills)


if __name__ == "__main__":
    main()
