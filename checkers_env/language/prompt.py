"""The prompt that asks for a move."""

from functools import cache

from checkers_env.board import Board, require_board
from checkers_env.rules import Rules, opposite

_CROWNING = {
    "ends_turn": "is crowned, and the turn ends",
    "continues_as_king": "is crowned at once, and goes on capturing as a king",
    "after_turn": "goes on capturing as a man if it can, and is crowned only if it ends there",
}
_KINGS = {
    "step": "moves one square {lines}, and captures as a man does, but in any direction",
    "fly": "moves over any number of empty squares {lines}. It captures a piece at any distance, "
    "and lands on any empty square beyond it, but on one from which it can capture again if there "
    "is one",
    "fly_land_behind": "moves over any number of empty squares {lines}. It captures a piece at any "
    "distance, and lands directly behind it",
}
# docs/rules.md has the finer points of these counts.
_ENDINGS = {
    "international": "a lone king survives 16 moves against three pieces with a king, or 5 moves "
    "if it holds the long diagonal or faces only one or two such pieces",
    "russian": "both sides have a king, and a lone king survives 15 moves against three or more "
    "kings, or 5 moves against one or two pieces, or 5 moves on the long diagonal against three "
    "pieces, or nothing is captured or crowned for 30 moves each with four or five pieces on the "
    "board, or for 60 moves each with six or seven",
    "pool": "a lone king survives 13 moves against three kings",
    "czech": "a lone king survives 15 moves against three kings, or 5 moves if it holds the long "
    "diagonal or faces only one or two pieces with a king",
    "spanish": "a lone king survives 12 moves after one of three kings has taken the long diagonal",
    "turkish": "each side has one piece left, and the player to move cannot capture",
}


def move_prompt(board: Board, *, legal_moves: bool = True) -> str:
    """Return a prompt that gives a language model the rules and position, and asks for a move.

    Use `read_move` to parse the model's reply.

    Args:
        board: The position in which the model is to move.
        legal_moves: If False, the prompt omits the list of legal moves, so the model has to work
            them out.
    """
    side, geometry = require_board(board).turn.title(), board.rules.geometry
    facts = [f"FEN: {board.fen()}"]
    if board.moves:
        origin, *_, landing = map(geometry.name, board.moves[-1].path)
        opponent = opposite(board.turn).title()
        facts.append(f"{opponent}'s last move started on {origin} and ended on {landing}.")
    if board.rules.ply_limit and (quiet := board.record["quiet"][0]):
        facts.append(f"Turns without progress so far: {quiet}.")
    if legal_moves:
        facts.append(f"Legal moves: {', '.join(map(str, board.legal_moves()))}")
    return "\n\n".join(
        [
            f"You are playing checkers (draughts) as {side}, and it is your turn.",
            _rules_text(board.rules),
            "The board shows the name of each playing square, with its piece in parentheses: "
            "b and w are black and white men, and B and W are kings.",
            _diagram(board),
            "\n".join(facts),
            f"Choose the best move for {side}. Write the square that the piece starts on and each "
            'square that it lands on, joined by "-", or by "x" for a capture. '
            'End your reply with "Final answer:" and that one move.',
        ]
    )


@cache
def _rules_text(rules: Rules) -> str:
    diagonal = rules.lines == "diagonal"
    forward = "diagonally forward" if diagonal else "straight forward or sideways"
    lines = "along a diagonal" if diagonal else "along a rank or file"
    sentences = [
        f"The board has {rules.size} rows. Black's men move down it, and White's move up.",
        f"A man moves one square {forward}. On the far row it is crowned, and becomes a king.",
        "A man captures by jumping over an adjacent enemy piece to the empty square behind it. "
        + ("It may" if rules.men_capture_backward else "It may not")
        + " capture backward.",
        "" if diagonal else "No piece moves or captures diagonally.",
        "" if rules.men_capture_kings else "A man may not capture a king.",
        f"A king {_KINGS[rules.kings].format(lines=lines)}.",
        "Capturing is compulsory, and the piece must keep jumping for as long as it can.",
        _priorities(rules),
        "A captured piece leaves the board at once."
        if rules.captured_leave == "at_once"
        else "Captured pieces block until the turn ends, and none is jumped twice.",
        f"A king {'may' if rules.kings_turn_back else 'may not'} turn straight back between jumps."
        if rules.kings != "step" and rules.captured_leave == "at_once"
        else "",
        f"A man that reaches the far row in a capture {_CROWNING[rules.crowning]}.",
        f"A player with no pieces or no legal move {'wins' if rules.giveaway else 'loses'}.",
        *(f"The game is drawn when {condition}." for condition in _draws(rules)),
    ]
    return "\n- ".join(["Rules:", *filter(None, sentences)])


def _priorities(rules: Rules) -> str:
    if not rules.capture_priorities:
        return "You may choose any of the available captures."
    return f"The capture must {', and among those it must '.join(rules.capture_priorities)}."


def _draws(rules: Rules) -> list[str]:
    draws = []
    if rules.repetition_limit:
        draws.append(f"a position occurs {rules.repetition_limit} times")
    if rules.ply_limit:
        progress = "a man's forward move" if rules.progress == "man_move" else "a crowning"
        draws.append(
            f"{rules.ply_limit} turns in a row, counting both players', pass without progress. "
            f"Progress is a capture or {progress}"
        )
    if rules.endings != "none":
        draws.append(_ENDINGS[rules.endings])
    return draws


def _diagram(board: Board) -> str:
    geometry, cells = board.rules.geometry, range(board.rules.size)
    labels: dict[int | None, str] = {square: geometry.name(square) for square in geometry.squares}
    for square, (color, king) in board.pieces().items():
        labels[square] += f"({color[0].upper() if king else color[0]})"
    return "\n".join(
        " ".join(
            labels.get(geometry.square_at(row, column), "").ljust(5) for column in cells
        ).rstrip()
        for row in cells
    )
