"""The server answers only its own page, within limits, and never opens what a request names."""

import json
import os
import time
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from checkers_experiments.play.api import MAX_PDN_BYTES
from checkers_experiments.play.server import MAX_JSON_BYTES, MAX_SEARCHES
from tests.experiments.play.support import BYTES, JSON, serving

GAME = json.dumps({"game": {}})
WAITING_AGENT = """
import time
from pathlib import Path

class Waiting:
    busy = False

    def choose(self, board):
        assert not self.busy, "two threads are using one agent"
        self.busy = True
        while not Path(__file__).with_name("go").exists():
            time.sleep(0.01)
        self.busy = False
        return board.legal_moves()[0]

def make_agent():
    return Waiting()
"""


def test_it_listens_on_loopback_alone(client):
    listening = [
        c.laddr for c in psutil.Process(os.getpid()).net_connections() if c.status == "LISTEN"
    ]
    assert [address.ip for address in listening if address.port == client.port] == ["127.0.0.1"]


@pytest.mark.parametrize(
    ("host", "status"),
    [("localhost:9000", 200), ("other.example", 403), ("localhost.other.example", 403), ("", 403)],
)
def test_the_host_must_be_loopback(client, host, status):
    assert client.send("GET", "/", headers={"Host": host}).status == status
    assert client.send("POST", "/api/game", GAME, JSON | {"Host": host}).status == status


def test_the_origin_must_be_the_page(client):
    def status(origin):
        return client.send("POST", "/api/game", GAME, JSON | {"Origin": origin}).status

    assert status(client.url.rstrip("/")) == 200
    for other in ("http://other.example", "null", f"http://127.0.0.1:{client.port + 1}"):
        assert status(other) == 403


def test_what_a_form_could_send_is_refused(client):
    for path in ("/api/game", "/api/pdn/list"):
        assert client.send("POST", path, GAME, {"Content-Type": "text/plain"}).status == 415


def test_the_page_may_load_nothing_from_outside(client):
    policy = client.send("GET", "/").headers["Content-Security-Policy"]
    sources = {source for directive in policy.split(";") for source in directive.split()[1:]}
    assert "default-src 'none'" in policy and sources == {"'none'", "'self'", "'script'"}


def test_large_requests_are_refused(client):
    announced = BYTES | {"Content-Length": str(MAX_PDN_BYTES + 1)}
    assert client.send("POST", "/api/pdn/list", headers=announced).status == 413
    in_chunks = iter([GAME.encode().ljust(MAX_JSON_BYTES + 1)])
    assert client.send("POST", "/api/game", in_chunks, JSON).status == 413
    assert client.send("POST", "/api/game", GAME.ljust(MAX_JSON_BYTES), JSON).status == 200


@pytest.mark.parametrize(
    "body",
    ["", "{", "[]", "[" * 5000, '{"game": {"moves": [1]}}', '{"game": {"fem": ""}}', b"\xff"],
    ids=["empty", "cut", "list", "deep", "number", "misspelt", "bytes"],
)
def test_a_malformed_request_gets_a_reason(client, body):
    reply = client.send("POST", "/api/game", body, JSON)
    assert reply.status == 400 and reply.body["error"]


@pytest.mark.parametrize(
    "changes",
    ["size=1e400", "size=none", "rows=x", "kings=5", "ply_limit=1e30", "first=true", "name=1", "="],
)
def test_malformed_rules_get_a_reason(client, changes):
    assert client.refusal("game", {"variant": f"american:{changes}"})


def test_a_request_names_no_file(client, tmp_path):
    agent = tmp_path / "agent.py"
    agent.write_text(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    assert "unknown agent" in client.refusal("move", player={"agent": str(agent)})
    assert "unknown agent" in client.refusal("search", network=str(agent), level=0)
    assert not (tmp_path / "ran").exists()
    assert client.send("GET", "/static/main.js").status == 200
    assert client.send("GET", "/static/../server.py").status == 404


def test_a_request_sets_no_budget(client):
    assert "unknown agent" in client.refusal("move", player={"agent": "alphabeta:depth=24"})
    for level in (-1, 5):
        assert "levels 0 to 4" in client.refusal("move", player={"agent": "mcts", "level": level})
    assert "levels 0 to 3" in client.refusal("search", network="pretrained", level=10**6)


def test_slow_searches_take_turns_and_hold_up_nothing_else(tmp_path):
    (tmp_path / "waiting.py").write_text(WAITING_AGENT)
    with serving(tmp_path / "waiting.py") as client, ThreadPoolExecutor(MAX_SEARCHES + 1) as pool:
        player = client.setup()["start"]["players"]["white"]
        asked = [pool.submit(client.post, "move", player=player) for _ in range(MAX_SEARCHES + 1)]
        try:
            deadline = time.monotonic() + 600
            while not any(request.done() for request in asked) and time.monotonic() < deadline:
                time.sleep(0.01)
            assert len(client.ask("game", {"moves": ["11-15"]})["positions"]) == 2
            assert sum(request.done() for request in asked) == 1
        finally:
            (tmp_path / "go").touch()
        assert sorted(request.result().status for request in asked) == [200] * MAX_SEARCHES + [503]
