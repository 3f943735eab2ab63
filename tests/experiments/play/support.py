"""A server on a port of its own, and a client for it."""

import json
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from threading import Thread
from typing import Any, NamedTuple
from urllib.parse import urlsplit

from checkers_experiments.play.lineup import line_up
from checkers_experiments.play.roster import Roster
from checkers_experiments.play.server import PlayServer

JSON, BYTES = {"Content-Type": "application/json"}, {"Content-Type": "application/octet-stream"}
FIRST_POSITION = "W:WK19,K23:B12,K28"  # White wins in 61 plies, with 23-27


class Reply(NamedTuple):
    status: int
    body: Any
    headers: Any


class Client:
    def __init__(self, url):
        self.url, self.port = url, urlsplit(url).port

    def send(self, method, path, body=None, headers=None):
        with closing(HTTPConnection("127.0.0.1", self.port, timeout=900)) as connection:
            connection.request(method, path, body, headers or {})
            response = connection.getresponse()
            content, is_json = response.read(), "json" in response.getheader("Content-Type")
            return Reply(
                response.status, json.loads(content) if is_json else content, response.headers
            )

    def post(self, path, game=None, **details):
        return self.send("POST", f"/api/{path}", json.dumps({"game": game or {}, **details}), JSON)

    def ask(self, path, game=None, **details):
        reply = self.post(path, game, **details)
        assert reply.status == 200, reply.body
        return reply.body

    def refusal(self, path, game=None, **details):
        reply = self.post(path, game, **details)
        assert reply.status == 400, reply.body
        return reply.body["error"]

    def upload(self, path, data):
        return self.send("POST", f"/api/pdn/{path}", data, BYTES)

    def setup(self):
        return self.send("GET", "/api/setup").body


@contextmanager
def serving(*agents, port=0, **choices):
    roster = Roster(list(map(str, agents)))
    server = PlayServer(roster, line_up(roster, **choices), port=port)
    thread = Thread(target=server.serve_until_stopped)
    thread.start()
    try:
        yield Client(server.url)
    finally:
        server.stop()
        thread.join()


def warm_up(client):
    """Compile every kernel and build the one large table that the page's tests will wait for."""
    game = {"moves": ["11-15", "22-18"]}
    client.ask("play", game, text="15x22")
    client.refusal("play", game, text="8-11")
    client.ask("pdn/write", game)
    client.upload("open/1", b"1. 11-15 22-18 (1... 23-19) 2. 8-11 *")
    client.ask("tablebase", {"fen": FIRST_POSITION})
    client.ask("tablebase", {"variant": "pool", "fen": "W:WKa1:Bc3"})  # a win that needs a proof
    for agent in ("alphabeta", "greedy", "random"):
        client.ask("move", player={"agent": agent})
    client.ask("draw", player={"agent": "random"}, color="white")
    for network in ("champion", "pretrained"):
        client.ask("search", network=network, level=0)
        client.ask("curve", game, network=network)
