"""A rule set as a frozen value: the switches that tell one kind of checkers from another."""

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
    """One rule set. The defaults are American checkers; `replace` derives another.

    Attributes:
        name: A label. It takes no part in comparisons.
        size: Squares along one edge.
        rows: Rows of men that each side starts with.
        lines: Play along the dark diagonals, or along the ranks and files of the whole board.
        mirrored: The corner at each player's right hand is a playing square, and not the left one.
        numbered_from: The colour whose back row has square 1.
        first: The colour that moves first.
        men_capture_backward: Men may capture in the directions in which they cannot move.
        men_capture_kings: Men may capture kings.
        kings: Kings move one square, or fly. A flying king lands anywhere beyond the piece that
            it captures, or right behind it.
        kings_turn_back: A flying king may turn straight back between two captures, over the square
            of a piece that has left at once.
        must_take_most: Only the captures that take the most pieces are legal.
        must_take_with_king: Of those, only a king's are, if a king has one.
        must_take_most_kings: Of those, only the ones that take the most kings.
        must_take_kings_early: Of those, only the ones that take their kings earliest.
        captured_leave: When captured pieces come off. Until then they block.
        crowning: What happens to a man that reaches the last row in a capture.
        giveaway: The player with no move wins.
        ply_limit: Plies without progress that draw the game, or None for no such draw.
        progress: What restarts that count besides a capture: a man's forward move, or a crowning.
        repetition_limit: The occurrence of one position that draws, or None for no such draw.
        endings: Whose draws for little material apply.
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
        """Kept, as each kernel call looks its rules up. It is the same in every process."""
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
        """These rules with some switches changed."""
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
        return geometry_of(
            self.size, self.lines == "diagonal", self.mirrored, self.numbered_from == "white"
        )

    @property
    def colors(self) -> tuple[Color, Color]:
        """The colours of player 0 and player 1."""
        return self.first, opposite(self.first)

    @property
    def no_move_result(self) -> int:
        """The reward of a player who is to move and cannot."""
        return 1 if self.giveaway else -1

    @property
    def capture_priorities(self) -> list[str]:
        """What a capture must do, in words, in the order in which it is asked."""
        duties = {
            "take the most pieces": self.must_take_most,
            KING_FIRST: self.must_take_with_king,
            "take the most kings": self.must_take_most_kings,
            "take a king earliest": self.must_take_kings_early,
        }
        return [duty for duty, applies in duties.items() if applies]

    @property
    def first_row(self) -> int:
        """Empty rows behind the men at the start."""
        return 0 if self.lines == "diagonal" else 1

    def crowns(self, color: Color, square: int) -> bool:
        """Whether `square` is on the row where that colour's men are crowned."""
        return self.geometry.cell(square)[0] == (0 if color == "white" else self.size - 1)

    @property
    def men_per_side(self) -> int:
        return self.rows * len(self.geometry.squares) // self.size

    @property
    def reach(self) -> int:
        """Actions for each origin and direction."""
        return 1 if self.kings == "step" else self.size - 1

    @cached_property
    def num_actions(self) -> int:
        return len(self.geometry.squares) * 4 * self.reach

    @property
    def observation_shape(self) -> tuple[int, int, int]:
        return self.size, self.size, 8
