"""A caller of the API, and the payments that it posts."""

import json
import shutil
from pathlib import Path

import requests

from monitor import Monitor
from monitor.demo.cards import CONFIG, CardStream
from tests.servers import free_address, wait_for

TOKEN = "the-token-of-the-tests"
CARD = "4111111111111111"
RULES = [
    {"name": "huge", "when": "amount > 4000", "action": "block"},
    {"name": "young", "when": "age_days < 2", "action": "review"},
    {"name": "fuel", "when": "category = 'fuel'", "action": "block", "shadow": True},
]
SHOP = CONFIG | {"rules": RULES, "detectors": ["zscore"]}
INLINE = SHOP | {"source": "http"}


def payments(count):
    frame = CardStream(count).take(count).drop(columns=["fraud", "attack"])
    return json.loads(frame.to_json(orient="records", date_format="iso"))


def payment(number, **fields):
    """One of a few that need no history, a second apart."""
    usual = {"id": f"p{number}", "time": 1_800_000_000 + number, "card": "c1", "merchant": "m1", "category": "online"}
    return usual | {"amount": 20.0} | fields


def replayed(events, config=SHOP):
    """The score, action and rules of each, from Python."""
    return in_brief(Monitor(config).process([{"age_days": None} | event for event in events]).scores)


def in_brief(scores):
    return [[None if score != score else score, *rest] for score, *rest in scores[["score", "action", "rules"]].values]


def brief(answers):
    return [[answer["score"], answer["action"], ",".join(answer["rules"])] for answer in answers]


class Api(requests.Session):
    def __init__(self, start, config, **options):
        super().__init__()
        address = config.get("api", {}).get("listen") or free_address()
        self.url = f"http://{address}"
        self.headers["Authorization"] = f"Bearer {TOKEN}"
        self.worker = start(config | {"api": {"listen": address, "token": TOKEN} | config.get("api", {})}, **options)
        wait_for(lambda: (self.worker.future.done() and self.worker.future.result()) or self.get("/readyz").ok, 200)

    def request(self, method, path, **options):
        return super().request(method, self.url + path, timeout=120, **options)

    def ask(self, path, body=None, **parameters):
        response = self.get(path, params=parameters) if body is None else self.post(path, json=body)
        assert response.status_code == 200, response.text
        return response.json()

    def decide(self, events):
        return self.ask("/v1/events", events)

    def incidents(self, **filters):
        return self.ask("/v1/incidents", **filters)["incidents"]

    def judge(self, incident, verdict, **more):
        return self.ask(f"/v1/incidents/{incident}/verdict", {"verdict": verdict} | more)

    def crash(self):
        """Leaves the working folder's state and alerts as they are now, as a kill would."""
        names = [name for name in ("state", "alerts.jsonl") if Path(name).exists()]
        shutil.copytree(".", "../as-it-was", ignore=shutil.ignore_patterns(".partial-*"))
        self.worker.stop()
        shutil.rmtree("state")
        for name in names:
            shutil.move(Path("../as-it-was", name), name)
        shutil.rmtree("../as-it-was")
