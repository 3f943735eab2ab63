"""The `Rules` class, whose options describe every supported variant of checkers."""

import zlib
from dataclasses import dataclass, field, fields, replace
from functools import cached_property
from typing import Any, Literal, Self, get_args, get_origin

from checkers_env.geometry import Geometry, geometry_of
from checkers_env.options import unknown_key, unknown_name, whole_number

Color = Literal["black", "white"]

MAX_PLY_LIMIT = 10_000
KING_FIRST = "be a king's if it can"


def opposite(color: Color) -> Color:
    return "white" if color == "black" else "black"


@dataclass(frozen=True, kw_only=True)
class Rules:
    """An immutable rule set. The defaults are American checkers.

    Use `get_rules` to get a named variant, and `replace` to derive a new one. The four `must_take`
    options apply in the order listed, each to the captures that the earlier ones allow.

    Attributes:
        name: A label, which is ignored when rule sets are compared.
        size: The number of squares along one edge of the board.
        rows: The number of rows of men that each side starts with.
        lines: "diagonal" plays on the dark squares. "orthogonal" plays along the ranks and files of
            the whole board.
        mirrored: Whether each player's right-hand corner is a playing square, instead of the
            left-hand corner.
        numbered_from: The colour whose back row contains square 1.
        first: The colour that moves first.
        men_capture_backward: Whether men may capture backward.
        men_capture_kings: Whether men may capture kings.
        kings: A "step" king moves one square. A "fly" king moves any distance, and may land
            anywhere beyond a piece that it captures. A "fly_land_behind" king also moves any
            distance, but must land directly behind that piece.
        kings_turn_back: Whether a flying king may reverse direction between two jumps, passing over
            the square of a piece that has already been removed.
        must_take_most: Whether a capture must take as many pieces as possible.
        must_take_with_king: Whether a capture must be made with a king, if a king can make one.
        must_take_most_kings: Whether a capture must take as many kings as possible.
        must_take_kings_early: Whether a capture must take its kings as early as possible.
        captured_leave: Whether captured pieces are removed "at_once" or "after_turn". Until they
            are removed, they block the capturing piece.
        crowning: What happens when a man reaches the last row during a capture. With "ends_turn" it
            is crowned and stops. With "continues_as_king" it is crowned and keeps capturing. With
            "after_turn" it keeps capturing as a man, and is crowned only if it ends there.
        giveaway: Whether a player with no legal move wins, instead of losing.
        ply_limit: The number of plies without progress that draws the game, or None for no limit.
        progress: What resets that count, besides a capture: a man's forward move ("man_move") or
            only a promotion ("crowning").
        repetition_limit: How many times a position must occur for a draw, or None for no such draw.
        endings: The variant whose draw rules for endgames with few pieces apply, or "none".
    """

    name: str = field(default="american", compare=False)
    size: int = 8
    rows: int = 3
    lines: Literal["diagonal", "orthogonal"] = "diagonal"
    mirrored: bool = False
    numbered_from: Color = "black"
    first: Color = "black"
    men_capture_backward: bool = False
    men_capture_kings: bool = True
    kings: Literal["step", "fly", "fly_land_behind"] = "step"
    kings_turn_back: bool = False
    must_take_most: bool = False
    must_take_with_king: bool = False
    must_take_most_kings: bool = False
    must_take_kings_early: bool = False
    captured_leave: Literal["at_once", "after_turn"] = "at_once"
    crowning: Literal["ends_turn", "continues_as_king", "after_turn"] = "ends_turn"
    giveaway: bool = False
    ply_limit: int | None = 80
    progress: Literal["man_move", "crowning"] = "man_move"
    repetition_limit: int | None = 3
    endings: Literal["none", "international", "russian", "pool", "czech", "spanish", "turkish"] = (
        "none"
    )

    def __post_init__(self) -> None:
        for name, value in vars(self).copy().items():
            if getattr(value, "ndim", None) == 0:  # a NumPy scalar, as in a sweep over an array
                object.__setattr__(self, name, value.item())
        self._check_switches()
        # The smallest leaves room between the sides, and the largest is what 64 bits hold.
        smallest, largest = (4, 10) if self.lines == "diagonal" else (6, 8)
        if type(self.size) is not int or self.size not in range(smallest, largest + 1, 2):
            raise ValueError(
                f"size must be even and from {smallest} to {largest} on {self.lines} lines, "
                f"not {self.size!r}"
            )
        self._keep_whole("rows", 1, self.size // 2 - 1 - self.first_row)
        if self.ply_limit is not None:
            self._keep_whole("ply_limit", 1, MAX_PLY_LIMIT)
        if self.repetition_limit is not None:
            self._keep_whole("repetition_limit", 2, 10)
        if self.mirrored and self.lines != "diagonal":
            raise ValueError("mirrored=true needs diagonal lines: here every square is played on")
        if self.endings not in ("none", "turkish") and (
            self.kings == "step" or self.lines != "diagonal"
        ):
            raise ValueError(
                f"endings={self.endings!r} are draws for kings that fly along diagonals; "
                "use endings='none' with these kings and lines"
            )

    def __hash__(self) -> int:
        return self._hash

    @cached_property
    def _hash(self) -> int:
        """Cached, since every kernel call looks up its rules. It is equal in all processes."""
        switches = [getattr(self, switch.name) for switch in fields(self) if switch.compare]
        return zlib.crc32(repr(switches).encode())

    def _keep_whole(self, name: str, low: int, high: int) -> None:
        object.__setattr__(self, name, whole_number(name, getattr(self, name), low, high))

    def _check_switches(self) -> None:
        for switch in fields(self):
            value = getattr(self, switch.name)
            if switch.type is str and not isinstance(value, str):
                raise ValueError(f"{switch.name} must be text, not {value!r}")
            if switch.type is bool and not isinstance(value, bool):
                raise ValueError(f"{switch.name} must be true or false, not {value!r}")
            if get_origin(switch.type) is Literal and value not in get_args(switch.type):
                raise ValueError(unknown_name(switch.name, str(value), get_args(switch.type)))

    def replace(self, /, **changes: Any) -> Self:
        """Return a copy of these rules with the given options changed."""
        known = [switch.name for switch in fields(self)]
        for name in changes:
            if name not in known:
                raise ValueError(unknown_key("rule", name, known))
        grounded = changes.get("kings") == "step" or changes.get("lines") == "orthogonal"
        if grounded and self.endings in ("czech", "spanish"):
            changes.setdefault("endings", "none")  # stored names such as czech:kings=step omit it
        return replace(self, **changes)

    @cached_property
    def geometry(self) -> Geometry:
        """The layout of the board, which maps square numbers to names and coordinates."""
        return geometry_of(
            self.size, self.lines == "diagonal", self.mirrored, self.numbered_from == "white"
        )

    @property
    def colors(self) -> tuple[Color, Color]:
        """The colours of player 0 and player 1."""
        return self.first, opposite(self.first)

    @property
    def no_move_result(self) -> int:
        """The reward for a player who has no legal move, which is -1, or 1 in giveaway."""
        return 1 if self.giveaway else -1

    @property
    def capture_priorities(self) -> list[str]:
        """The `must_take` options that apply, in words and in order of precedence."""
        duties = {
            "take the most pieces": self.must_take_most,
            KING_FIRST: self.must_take_with_king,
            "take the most kings": self.must_take_most_kings,
            "take a king earliest": self.must_take_kings_early,
        }
        return [duty for duty, applies in duties.items() if applies]

    @property
    def first_row(self) -> int:
        """The number of empty rows behind each side's men in the initial position."""
        return 0 if self.lines == "diagonal" else 1

    def crowns(self, color: Color, square: int) -> bool:
        """Return whether `square` is on the row where men of this colour are promoted to kings."""
        return self.geometry.cell(square)[0] == (0 if color == "white" else self.size - 1)

    @property
    def men_per_side(self) -> int:
        """The number of men that each side starts with."""
        return self.rows * len(self.geometry.squares) // self.size

    @property
    def reach(self) -> int:
        """The number of actions per square and direction. It is `size - 1` if kings fly, or 1."""
        return 1 if self.kings == "step" else self.size - 1

    @cached_property
    def num_actions(self) -> int:
        """The size of the action space, which is `4 * reach` for each playing square."""
        return len(self.geometry.squares) * 4 * self.reach

    @property
    def observation_shape(self) -> tuple[int, int, int]:
        """The shape of one observation, `(size, size, 8)`."""
        return self.size, self.size, 8
