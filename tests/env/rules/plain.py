"""The rules, written slowly and plainly as a second opinion on the engine.

Nothing here comes from the package but the switches of a `Rules`. A cell is (row, column) from the
top left, a piece is a letter (w or b, in capitals for a king), and a side is "w" or "b". Draws are
found by looking back through the game, where the engine keeps counters.
"""

from functools import cache
from typing import NamedTuple

REPETITION_WINDOW = 256  # positions, the present one included

OTHER = {"w": "b", "b": "w"}
COLOR = {"w": "white", "b": "black"}

# In the order of the action encoding, for a player who sits at the bottom.
DIRECTIONS = {
    "diagonal": [(-1, -1), (-1, 1), (1, -1), (1, 1)],
    "orthogonal": [(-1, 0), (0, -1), (0, 1), (1, 0)],
}


class Route(NamedTuple):
    path: tuple
    taken: tuple


@cache
def numbers(rules):
    """Each playing cell with its square number."""
    cells = [
        (row, column)
        for row in range(rules.size)
        for column in range(rules.size)
        if rules.lines == "orthogonal" or (row + column) % 2 == (0 if rules.mirrored else 1)
    ]
    if rules.numbered_from == "white":
        cells.reverse()
    return {cell: number for number, cell in enumerate(cells, start=1)}


def name(rules, cell):
    if rules.lines == "diagonal":
        return str(numbers(rules)[cell])
    return "abcdefgh"[cell[1]] + str(rules.size - cell[0])


def text(rules, route):
    return ("x" if route.taken else "-").join(name(rules, cell) for cell in route.path)


def fen(rules, side, pieces):
    upward = rules.lines == "orthogonal"
    cells = sorted(pieces, key=lambda cell: (-cell[0], cell[1]) if upward else numbers(rules)[cell])
    listed = {"w": [], "b": []}
    for cell in cells:
        piece = pieces[cell]
        listed[piece.lower()].append(("K" if piece.isupper() else "") + name(rules, cell))
    return f"{side.upper()}:W{','.join(listed['w'])}:B{','.join(listed['b'])}"


def start(rules):
    pieces = {}
    for row, column in numbers(rules):
        behind = 1 if rules.lines == "orthogonal" else 0
        if behind <= row < behind + rules.rows:
            pieces[row, column] = "b"
        if behind <= rules.size - 1 - row < behind + rules.rows:
            pieces[row, column] = "w"
    return pieces


def last_row(rules, piece):
    return 0 if piece.lower() == "w" else rules.size - 1


def line(rules, cell, direction):
    """The cells from `cell` to the edge."""
    row, column = cell[0] + direction[0], cell[1] + direction[1]
    while 0 <= row < rules.size and 0 <= column < rules.size:
        yield row, column
        row, column = row + direction[0], column + direction[1]


def empty_run(rules, pieces, cell, direction):
    run = []
    for ahead in line(rules, cell, direction):
        if ahead in pieces:
            break
        run.append(ahead)
    return run


def directions(rules, piece, capturing):
    every = DIRECTIONS[rules.lines]
    if piece.isupper() or (capturing and rules.men_capture_backward):
        return every
    backward = 1 if piece == "w" else -1
    return [direction for direction in every if direction[0] != backward]


def flies(rules, piece):
    return piece.isupper() and rules.kings != "step"


def steps(rules, pieces, origin):
    for direction in directions(rules, pieces[origin], capturing=False):
        run = empty_run(rules, pieces, origin, direction)
        for landing in run if flies(rules, pieces[origin]) else run[:1]:
            yield Route((origin, landing), ())


def captures(rules, others, piece, so_far, came=(0, 0)):
    """Every way to play on from `so_far` to the end. `others` holds all pieces but the mover."""
    here, found = so_far.path[-1], []
    for direction in directions(rules, piece, capturing=True):
        if direction == (-came[0], -came[1]) and not rules.kings_turn_back:
            continue
        ahead = list(line(rules, here, direction))
        gap = len(empty_run(rules, others, here, direction)) if flies(rules, piece) else 0
        victim = ahead[gap] if gap < len(ahead) else None
        if victim not in others or others[victim].lower() == piece.lower():
            continue
        if piece.islower() and others[victim].isupper() and not rules.men_capture_kings:
            continue
        if victim in so_far.taken:
            continue
        landings = empty_run(rules, others, victim, direction)
        if not (piece.isupper() and rules.kings == "fly"):
            landings = landings[:1]
        left = dict(others)
        if rules.captured_leave == "at_once":
            del left[victim]
        stopping, going_on = [], []
        for landing in landings:
            route = Route((*so_far.path, landing), (*so_far.taken, victim))
            stopping.append(route)
            at_the_end = piece.islower() and landing[0] == last_row(rules, piece)
            if at_the_end and rules.crowning == "ends_turn":
                continue
            crowned = at_the_end and rules.crowning == "continues_as_king"
            going_on += captures(rules, left, piece.upper() if crowned else piece, route, direction)
        found += going_on or stopping
    return found


def legal_routes(rules, side, pieces):
    origins = [cell for cell, piece in pieces.items() if piece.lower() == side]
    found = []
    for origin in origins:
        others = {cell: piece for cell, piece in pieces.items() if cell != origin}
        found += captures(rules, others, pieces[origin], Route((origin,), ()))
    if not found:
        return [route for origin in origins for route in steps(rules, pieces, origin)]

    def kings_taken(route):
        return [pieces[cell].isupper() for cell in route.taken]

    def earliness(route):
        return kings_taken(route) + [False] * (len(pieces) - len(route.taken))

    for applies, merit in (
        (rules.must_take_most, lambda route: len(route.taken)),
        (rules.must_take_with_king, lambda route: pieces[route.path[0]].isupper()),
        (rules.must_take_most_kings, lambda route: sum(kings_taken(route))),
        (rules.must_take_kings_early, earliness),
    ):
        best = max(map(merit, found))
        found = [route for route in found if merit(route) == best or not applies]
    return found


def after(rules, pieces, route):
    piece = pieces[route.path[0]]
    counted = route.path if rules.crowning == "continues_as_king" else route.path[-1:]
    if any(row == last_row(rules, piece) for row, _ in counted):
        piece = piece.upper()
    gone = (route.path[0], *route.taken)
    return {cell: p for cell, p in pieces.items() if cell not in gone} | {route.path[-1]: piece}


def action(rules, side, origin, landing):
    """`(origin * 4 + direction) * reach + k`, with the board turned round for Black."""
    if side == "b":
        origin, landing = ((rules.size - 1 - r, rules.size - 1 - c) for r, c in (origin, landing))
    down, right = landing[0] - origin[0], landing[1] - origin[1]
    distance = max(abs(down), abs(right))
    direction = DIRECTIONS[rules.lines].index((down // distance, right // distance))
    reach, k = (1, 0) if rules.kings == "step" else (rules.size - 1, distance - 1)
    return (sorted(numbers(rules)).index(origin) * 4 + direction) * reach + k


def ending_counts(rules, pieces):
    """The counts that this material is subject to, each with its limit in plies."""
    white = [piece for piece in pieces.values() if piece in "wW"]
    black = [piece for piece in pieces.values() if piece in "bB"]
    counts = {}
    corner = (0, 0) if rules.mirrored else (0, rules.size - 1)
    long_diagonal = [corner, *line(rules, corner, (1, 1) if rules.mirrored else (1, -1))]
    for lone, force in ((white, black), (black, white)):
        kings = sum(piece.isupper() for piece in force)
        if lone not in (["W"], ["B"]) or kings == 0:
            continue
        lone_cell = next(cell for cell, piece in pieces.items() if piece == lone[0])
        if rules.endings in ("international", "russian", "czech") and len(force) <= 2:
            counts["two against one"] = 2 * 5
        if rules.endings == "international" and len(force) == 3:
            counts["three against one"] = 2 * 16
            if [cell for cell in pieces if cell in long_diagonal] == [lone_cell]:
                counts["long diagonal"] = 2 * 5
        if rules.endings == "russian" and len(force) == 3 and lone_cell in long_diagonal:
            counts["long diagonal"] = 2 * 5
        if rules.endings == "russian" and kings >= 3:
            counts["three kings"] = 2 * 15
        if rules.endings == "pool" and kings == len(force) == 3:
            counts["three kings"] = 2 * 13
        if rules.endings == "czech" and kings == len(force) == 3:
            counts["three kings"] = 2 * 15
            if lone_cell in long_diagonal:
                counts["long diagonal"] = 2 * 5
        held = any(cell in pieces and cell != lone_cell for cell in long_diagonal)
        if rules.endings == "spanish" and kings == len(force) == 3 and held:
            counts["diagonal held"] = 2 * 12
    if rules.endings == "russian" and "W" in white and "B" in black:
        if len(pieces) in (4, 5):
            counts["balance"] = 2 * 30
        if len(pieces) in (6, 7):
            counts["balance"] = 2 * 60
    return counts


class Ply(NamedTuple):
    """A position, with what the move that led to it did."""

    side: str
    pieces: dict
    endings: dict
    captured: bool = False
    advanced: bool = False
    crowned: bool = False


class Game:
    def __init__(self, rules, side=None, pieces=None):
        self.rules, self.plies = rules, []
        self._arrive(side or rules.first[0], start(rules) if pieces is None else pieces)

    def _arrive(self, side, pieces, **deeds):
        self.side, self.pieces = side, pieces
        self.routes = legal_routes(self.rules, side, pieces)
        self.plies.append(Ply(side, pieces, ending_counts(self.rules, pieces), **deeds))

    def play(self, route):
        origin, landing = route.path[0], route.path[-1]
        man, pieces = self.pieces[origin].islower(), after(self.rules, self.pieces, route)
        self._arrive(
            OTHER[self.side],
            pieces,
            captured=bool(route.taken),
            advanced=man and origin[0] != landing[0],
            crowned=man and pieces[landing].isupper(),
        )

    def fen(self):
        return fen(self.rules, self.side, self.pieces)

    def outcome(self):
        """None, or the winner and the reason."""
        rules = self.rules
        if not self.routes:
            has_pieces = any(piece.lower() == self.side for piece in self.pieces.values())
            winner = self.side if rules.giveaway else OTHER[self.side]
            return COLOR[winner], "blocked" if has_pieces else "no_pieces"
        if rules.repetition_limit and self._occurrences() >= rules.repetition_limit:
            return None, "repetition"
        if rules.ply_limit and self._plies_without_progress() >= rules.ply_limit:
            return None, "ply_limit"
        if rules.endings == "turkish":
            one_each = sorted(piece.lower() for piece in self.pieces.values()) == ["b", "w"]
            if one_each and not self.routes[0].taken:
                return None, "ending"
        for count, limit in self.plies[-1].endings.items():
            if self._plies_in_ending(count) >= limit:
                return None, "ending"
        if any("three against one" in ply.endings for ply in self.plies[: -2 * 16]):
            return None, "ending"  # whatever has been captured since
        held = any("diagonal held" in ply.endings for ply in self.plies[: -2 * 12])
        if held and len(self.pieces) == 4:
            return None, "ending"  # wherever the kings have gone since
        return None

    def _occurrences(self):
        recent = self.plies[-REPETITION_WINDOW:]
        return sum(ply.side == self.side and ply.pieces == self.pieces for ply in recent)

    def _plies_without_progress(self):
        for back, ply in enumerate(reversed(self.plies[1:])):
            if ply.captured or (ply.crowned if self.rules.progress == "crowning" else ply.advanced):
                return back
        return len(self.plies) - 1

    def _plies_in_ending(self, count):
        for back, ply in enumerate(reversed(self.plies[1:])):
            before = self.plies[-back - 2]
            if ply.captured or count not in before.endings or (count == "balance" and ply.crowned):
                return back
        return len(self.plies) - 1
