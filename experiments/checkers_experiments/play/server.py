"""The web server: its routes, its limits and its socket."""

import json
import os
import socket
from collections.abc import Awaitable, Callable
from importlib.resources import files
from pathlib import PurePath
from threading import Event
from types import FrameType
from typing import get_type_hints

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from checkers_agents.runtime.settings import explain
from checkers_experiments.play import api, records
from checkers_experiments.play.games import Json
from checkers_experiments.play.guards import OwnPageOnly, read_body
from checkers_experiments.play.lineup import Lineup
from checkers_experiments.play.roster import Roster
from checkers_experiments.play.workers import Workers

HOST = "127.0.0.1"
MAX_JSON_BYTES = 100_000
MAX_SEARCHES, MAX_REPLAYS = 8, 16

_LAST_SEARCH_SECONDS = 5
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}

Endpoint = Callable[[Request], Awaitable[Response]]


class PlayServer(uvicorn.Server):
    """Listens from the moment it is made. `serve_until_stopped` answers."""

    def __init__(self, roster: Roster, lineup: Lineup, port: int) -> None:
        self._socket = _listen(port)
        self.url = f"http://{HOST}:{self._socket.getsockname()[1]}/"
        self._stopping = Event()
        # Searches have workers of their own, so that moves are checked however many are running.
        self._searches = Workers(MAX_SEARCHES, self._stopping)
        self._replays = Workers(MAX_REPLAYS, self._stopping)
        refusals = (HTTPException, ValueError, OSError, ClientDisconnect)
        app = Starlette(
            routes=self._routes(api.Api(roster, lineup)),
            exception_handlers=dict.fromkeys(refusals, _refuse),
        )
        config = uvicorn.Config(
            OwnPageOnly(app),
            host=HOST,
            ws="none",
            lifespan="off",
            log_level="warning",
            proxy_headers=False,
            server_header=False,
            timeout_graceful_shutdown=2,
        )
        super().__init__(config)

    def serve_until_stopped(self) -> None:
        try:
            self.run([self._socket])
        finally:
            self._socket.close()
            self._searches.finish(_LAST_SEARCH_SECONDS)

    def stop(self) -> None:
        self._stopping.set()
        self.should_exit = True

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        self._stopping.set()
        super().handle_exit(sig, frame)

    def _routes(self, answers: api.Api) -> list[Route]:
        questions = {
            "game": _question(self._replays, answers.game),
            "play": _question(self._replays, answers.play),
            "move": _question(self._searches, answers.move),
            "draw": _question(self._searches, answers.draw),
            "search": _question(self._searches, answers.search),
            "curve": _question(self._searches, answers.curve),
            "tablebase": _question(self._searches, answers.tablebase),
            "pdn/write": _question(self._replays, answers.download, api.MAX_PDN_BYTES),
            "pdn/list": _upload(self._replays, records.list_games),
            "pdn/open/{number:int}": _upload(self._replays, records.open_game),
        }
        setup = _constant(json.dumps(answers.setup()).encode(), "application/json")
        posts = [Route(f"/api/{path}", ask, methods=["POST"]) for path, ask in questions.items()]
        return [*_static_routes(), Route("/api/setup", setup), *posts]


def _listen(port: int) -> socket.socket:
    try:
        return socket.create_server((HOST, port))
    except OSError as error:
        cause = os.strerror(error.errno).lower() if error.errno else error
        raise OSError(
            f"cannot listen on port {port} ({cause}); choose another with --port, or 0 for any"
        ) from None


def _static_routes() -> list[Route]:
    """The files are read once, each under a route of its own, so no request's path is opened."""
    return [
        Route(
            "/" if file.name == "index.html" else f"/static/{file.name}",
            _constant(file.read_bytes(), kind),
        )
        for file in (files(__package__) / "static").iterdir()
        if (kind := _MEDIA_TYPES.get(PurePath(file.name).suffix))
    ]


def _constant(content: bytes, media_type: str) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        return Response(content, media_type=media_type)

    return endpoint


def _question(
    workers: Workers, answer: Callable[..., Json], limit: int = MAX_JSON_BYTES
) -> Endpoint:
    """The request's body is read as the type that `answer` declares for `asked`."""
    model = get_type_hints(answer)["asked"]

    async def endpoint(request: Request) -> Response:
        body = await read_body(request, "application/json", limit)
        return await workers.run(lambda: _json(answer(model.model_validate_json(body))))

    return endpoint


def _upload(workers: Workers, answer: Callable[..., Json]) -> Endpoint:
    async def endpoint(request: Request) -> Response:
        body = await read_body(request, "application/octet-stream", api.MAX_PDN_BYTES)
        return await workers.run(lambda: _json(answer(body, **request.path_params)))

    return endpoint


async def _refuse(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return _json({"error": error.detail}, error.status_code)
    message = explain(error) if isinstance(error, ValidationError) else str(error)
    return _json({"error": message}, 500 if isinstance(error, OSError) else 400)


def _json(content: Json, status: int = 200) -> Response:
    return Response(json.dumps(content, allow_nan=False), status, media_type="application/json")
