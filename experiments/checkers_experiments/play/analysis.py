"""What a network and the endgame tables make of a position, and of a whole game."""

from checkers_env import Board, Games, get_rules
from checkers_experiments.analysis.positions import move_name
from checkers_experiments.play.games import Game, Json, move_json
from checkers_experiments.play.roster import Entry, Roster

SIMULATIONS = (64, 256, 1024, 4096)
MAX_SECONDS = 10


def network_json(roster: Roster, entry: Entry, board: Board, sims: int) -> Json:
    """Values are for the side to move."""
    if sims not in SIMULATIONS:
        raise ValueError(f"sims must be one of {', '.join(map(str, SIMULATIONS))}, not {sims}")
    with roster.analyst(entry) as agent:
        found = agent.analyze(board, sims=sims, seconds=MAX_SECONDS)
    return {
        "value": float(found.value),
        "network_value": float(found.network_value),
        "simulations": int(found.simulations),
        "proven": found.proven,
        "line": [move_name(board.rules, move) for move in found.line],
        "moves": [
            move_json(board.rules, choice.move)
            | {
                "policy": float(choice.policy),
                "visits": int(choice.visits),
                "value": None if choice.value is None else float(choice.value),
                "proven": choice.proven,
            }
            for choice in found.moves
        ],
    }


def tablebase_json(roster: Roster, board: Board) -> Json:
    """Results are for the side to move. `verdict` is None beyond the tables' `reach`."""
    reach, verdicts = roster.endgames.reach(board.rules), roster.endgames.verdicts(board)
    if not verdicts:
        return {"reach": reach, "verdict": None}
    best = next(iter(verdicts.values()))
    moves = [
        move_json(board.rules, move) | {"result": exact.result, "plies": exact.plies}
        for move, exact in verdicts.items()
    ]
    late = roster.endgames.may_be_late(board, best)
    verdict = {"result": best.result, "plies": best.plies, "may_be_late": late}
    return {"reach": reach, "verdict": verdict | {"moves": moves}}


def curve(roster: Roster, entry: Entry, game: Game) -> list[float]:
    """The value head's estimate for White, in each position of the game."""
    boards = [Board.from_record(board.rules, board.record) for board in game.boards()]
    with roster.analyst(entry) as agent:
        values = agent.values(Games.from_boards(boards))
    return [
        round(float(value if board.turn == "white" else -value), 3)
        for board, value in zip(boards, values, strict=True)
    ]


def network_entry(roster: Roster, agent_id: str, game: Game) -> Entry:
    entry = roster.seat(agent_id, None, get_rules(game.variant)).entry
    if not entry.is_network:
        raise ValueError(f"{entry.name} is not a network, and only a network analyses")
    return entry
