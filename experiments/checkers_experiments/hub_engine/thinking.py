"""A Hub `level` as an agent's budget, and the move that the agent then finds."""

import math
import time
from collections.abc import Mapping

from checkers_agents.alphabeta.evaluation import MAN
from checkers_agents.alphabeta.timing import MOST_BUDGETS
from checkers_agents.bots.alphabeta import MAX_SECONDS
from checkers_agents.hub.protocol import move_text
from checkers_agents.tablebases.probe import WIN
from checkers_env import Board, Move
from checkers_env.engine.records import Array
from checkers_env.playing.arena import Arena
from checkers_env.playing.decision import Limits
from checkers_env.playing.player import Player

_USUAL_SECONDS = 1.0  # with no limit; the protocol lets an engine stop whenever it likes
_MOVES_TO_COME = 30  # for a clock that must last the game
_LEAST_SECONDS = 0.001
_HUBS_WIN, _LEAST_WIN = 10_000, 9001  # Scan's scores, in hundredths of a man


def limits_of(level: Mapping[str, str]) -> Limits:
    """For a whole turn, from the arguments of `level` lines."""
    known = {"depth", "nodes", "move-time", "moves", "time", "inc"} & level.keys()
    given = {name: _number(name, level[name]) for name in known}
    seconds, is_average = given.get("move-time"), False
    if "time" in given:
        increment = given.get("inc", 0)
        left = given["time"] + increment  # which is added before the move
        share = left / max(given.get("moves") or _MOVES_TO_COME, 1) + increment / 2
        is_average = known <= {"time", "inc", "moves"} and MOST_BUDGETS * share <= left / 2
        seconds = min(share, left / 2, math.inf if seconds is None else seconds)
    if seconds is not None:
        seconds = min(max(seconds, _LEAST_SECONDS), MAX_SECONDS)
    depth, nodes = (max(int(given[n]), 1) if n in given else None for n in ("depth", "nodes"))
    seconds = seconds if depth or nodes else seconds or _USUAL_SECONDS
    return Limits(depth, nodes, seconds, is_average=is_average)


def think(
    player: Player, board: Board, limits: Limits | None, game_id: Array
) -> tuple[Move, dict[str, object]]:
    """The move, and what is known of its search in the words of an `info` line."""
    started, arena = time.perf_counter(), Arena.from_boards([board])
    arena.ids, rows = game_id, arena.reopened()  # the other program decides when a game is drawn
    deadline = started + limits.seconds if limits and limits.seconds else None
    info: dict[str, object] = {}
    line: list[int] = []
    while len(rows):
        if limits and deadline:
            limits = limits._replace(seconds=max(deadline - time.perf_counter(), _LEAST_SECONDS))
        if not math.isnan(arena.play_hop(player, rows, limits).seconds[0, 0]):  # it was asked
            info = info or _info(player.last_search)
            line = arena.log(0)["action"][:-1].tolist() + player.last_line
        rows = arena.jumping(rows)
    if (move := arena.last_move(0)) is None:
        how = "gave no legal move" if player.forfeits else "resigns"
        raise ValueError(f"{player.name} {how}")  # for which the protocol has no word
    (later := board.copy()).replay(line)
    moves = later.moves[len(board.moves) :]
    variation = " ".join(map(move_text, moves if moves[:1] == (move,) else [move]))
    return move, info | {"time": f"{time.perf_counter() - started:.3f}", "pv": variation}


def _info(search: dict[str, float]) -> dict[str, object]:
    if "score" not in search:
        return dict(search)
    if abs(value := round(MAN * search["score"])) > _HUBS_WIN:
        value = int(math.copysign(max(_HUBS_WIN - (WIN - abs(value)), _LEAST_WIN), value))
    return {**search, "score": f"{value / MAN:.2f}"}


def _number(name: str, text: str) -> float:
    try:
        if math.isfinite(number := float(text)):
            return number
    except ValueError:
        pass
    raise ValueError(f"the level's {name} must be a number, not {text[:40]!r}")
