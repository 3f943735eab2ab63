"""The draws that come from counting moves."""

from typing import NamedTuple

from checkers_env.engine.bits import count, widened, without_lowest
from checkers_env.engine.compiling import inlined, outlined
from checkers_env.engine.hops import direction_of
from checkers_env.engine.lanes import by_lane_if, like, where
from checkers_env.engine.moves import can_capture
from checkers_env.engine.position import Position
from checkers_env.engine.records import Int32
from checkers_env.engine.rule_masks import (
    CZECH_ENDINGS,
    INTERNATIONAL_ENDINGS,
    NEVER,
    NO_ENDINGS,
    POOL_ENDINGS,
    SPANISH_ENDINGS,
    TURKISH_ENDINGS,
    RuleMasks,
)


class Clocks(NamedTuple):
    """Plies counted towards each draw. The last three start when their material first stands."""

    reversible: int  # since a capture or a man's forward move: older positions cannot return
    quiet: int  # towards the ply limit
    balance: int  # kings on both sides, with no capture or crowning
    long_hunt: int  # a lone king against a force that can often catch it
    short_hunt: int  # a lone king against a force that cannot


class StoredClocks:
    """The fields of any record that holds clocks."""

    reversible: Int32
    quiet: Int32
    balance: Int32
    long_hunt: Int32
    short_hunt: Int32


@inlined
def load_clocks(record: StoredClocks) -> Clocks:
    return Clocks(
        widened(record.reversible),
        widened(record.quiet),
        widened(record.balance),
        widened(record.long_hunt),
        widened(record.short_hunt),
    )


@inlined
def store_clocks(record: StoredClocks, clocks: Clocks) -> None:
    record.reversible, record.quiet, record.balance, record.long_hunt, record.short_hunt = clocks


@inlined
def stopped_clocks() -> Clocks:
    return Clocks(0, 0, 0, 0, 0)


@inlined
def clocks_after(
    rules: RuleMasks, clocks: Clocks, before: Position, hop: int, after: Position
) -> Clocks:
    """The clocks once `hop` has led from `before` to `after`, both from the mover's side."""
    captured = after.foe != before.foe
    man_moved = after.own & ~after.kings != before.own & ~before.kings
    advanced = man_moved & (direction_of(hop) < rules.forward_directions)
    crowned = man_moved & (after.kings != before.kings)
    progress = where(rules.only_crowning_is_progress, crowned, advanced)
    stopped = like(hop, 0)
    balance, long_hunt, short_hunt = by_lane_if(
        _may_be_an_ending(rules, before, clocks),
        (stopped, stopped, stopped),
        _ending_clocks_after, rules, clocks, before, after, crowned,
    )  # fmt: skip
    reversible = where(captured | advanced, 0, clocks.reversible + 1)
    quiet = where(captured | progress, 0, clocks.quiet + 1)
    return Clocks(reversible, quiet, balance, long_hunt, short_hunt)


@inlined
def _may_be_an_ending(rules: RuleMasks, position: Position, clocks: Clocks) -> int:
    if rules.endings == NO_ENDINGS:
        return 0
    if rules.endings == TURKISH_ENDINGS:
        return (without_lowest(position.own) | without_lowest(position.foe)) == 0
    both_have_kings = (position.own & position.kings != 0) & (position.foe & position.kings != 0)
    return both_have_kings | clocks.long_hunt


@outlined
def _ending_clocks_after(
    rules: RuleMasks, clocks: Clocks, before: Position, after: Position, crowned: int
) -> tuple[int, int, int]:
    old = ending_limits(rules, before, clocks)
    if after.foe != before.foe:
        if rules.endings != INTERNATIONAL_ENDINGS:
            return 0, 0, 0
        # The FMJD's 16 moves go on through a capture, of which the first hop counts the ply.
        return 0, clocks.long_hunt + (not before.jumper and old[1] != NEVER), 0
    if not after.kings:
        return 0, 0, 0
    new = ending_limits(rules, after, clocks)
    return (
        clocks.balance + 1 if old[0] != NEVER and not crowned else 0,
        clocks.long_hunt + 1 if old[1] != NEVER else 0,
        clocks.short_hunt + 1 if old[2] != NEVER and new[2] != NEVER else 0,
    )


@outlined
def ending_limits(rules: RuleMasks, position: Position, clocks: Clocks) -> tuple[int, int, int]:
    """The plies allowed on the balance, long-hunt and short-hunt clocks for this material."""
    own, foe, kings = position.own, position.foe, position.kings
    balance = long_hunt = short_hunt = NEVER
    if rules.endings == INTERNATIONAL_ENDINGS and clocks.long_hunt:
        long_hunt = 32  # once begun, whatever is captured
    if rules.endings == TURKISH_ENDINGS or not (own & kings and foe & kings):
        return balance, long_hunt, short_hunt
    hunters, hunted = (own, foe) if count(own) >= count(foe) else (foe, own)
    force, alone = count(hunters), count(hunted) == 1
    three_kings = alone and force == 3 and not hunters & ~kings
    if rules.endings == POOL_ENDINGS:
        return balance, 26 if three_kings else NEVER, short_hunt
    if rules.endings == SPANISH_ENDINGS:
        # Once begun, the count goes on even if the three kings leave the diagonal.
        begun = hunters & rules.long_diagonal != 0 or clocks.long_hunt != 0
        return balance, 24 if three_kings and begun else NEVER, short_hunt
    if alone and force <= 2:
        short_hunt = 10
    if rules.endings == CZECH_ENDINGS:
        if three_kings and hunted & rules.long_diagonal:
            short_hunt = 10
        return balance, 30 if three_kings else NEVER, short_hunt
    if rules.endings == INTERNATIONAL_ENDINGS:
        if alone and force == 3:
            long_hunt = 32
            if hunted & rules.long_diagonal and not hunters & rules.long_diagonal:
                short_hunt = 10
        return balance, long_hunt, short_hunt
    if alone and force == 3 and hunted & rules.long_diagonal:
        short_hunt = 10
    if alone and count(hunters & kings) >= 3:
        long_hunt = 30
    if 4 <= count(own | foe) <= 7:
        balance = 60 if count(own | foe) <= 5 else 120
    return balance, long_hunt, short_hunt


@inlined
def plies_left(rules: RuleMasks, position: Position, clocks: Clocks) -> int:
    """Plies until the nearest draw by count or material. At 0 or below, the game is drawn."""
    left, counts = rules.ply_limit - clocks.quiet, _may_be_an_ending(rules, position, clocks)
    return by_lane_if(counts, left, _plies_left_in_an_ending, rules, position, clocks, left)


@outlined
def _plies_left_in_an_ending(
    rules: RuleMasks, position: Position, clocks: Clocks, left: int
) -> int:
    if position.jumper:
        return left
    if rules.endings == TURKISH_ENDINGS:
        one_each = count(position.own) == 1 and count(position.foe) == 1
        return 0 if one_each and not can_capture(rules, position) else left
    balance, long_hunt, short_hunt = ending_limits(rules, position, clocks)
    return min(
        left, balance - clocks.balance, long_hunt - clocks.long_hunt, short_hunt - clocks.short_hunt
    )
