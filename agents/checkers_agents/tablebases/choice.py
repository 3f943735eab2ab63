"""Choosing the best move by the tables.

Results alone do not win a game, since a player could move from one won position to another for
ever. So where the tables have no distance, the position's group is solved again, which gives the
plies to its conversion. The winner takes the fewest and the loser the most.
"""

from collections import OrderedDict
from functools import partial
from threading import Lock

import numpy as np

from checkers_agents.tablebases.blocks import Reader
from checkers_agents.tablebases.files import solved_rules
from checkers_agents.tablebases.index import (
    Material,
    group_of,
    index_in_group,
    material_of,
    men_are_fixed,
)
from checkers_agents.tablebases.probe import (
    SCORE,
    WIN,
    Lookup,
    has_distance,
    one_ply_earlier,
    probe,
    sign,
)
from checkers_agents.tablebases.solver import new_workspace, solve_group
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.bits import count, widened
from checkers_env.engine.compiling import inlined, outlined
from checkers_env.engine.encoding import action_of
from checkers_env.engine.game import GAME, NO_MOVES, Game, hops_of, play
from checkers_env.engine.hops import NO_HOP, count_hops, next_hop
from checkers_env.engine.loops import looped
from checkers_env.engine.moves import after_hop
from checkers_env.engine.position import Position, hand_over, load_position
from checkers_env.engine.records import Array, Bool, dtype_of
from checkers_env.engine.rule_masks import RuleMasks, rule_masks_array, rule_masks_of
from checkers_env.games import Games
from checkers_env.playing.time_limits import clock_stopped
from checkers_env.rules import Rules

_GAMES_AT_ONCE = 64  # so that the blocks of their moves and replies fit the cache
_KEPT_BYTES = 2**27  # of solved groups
_NO_REPLIES = np.empty(0, SCORE)


class Choice:
    action: int
    is_detour: Bool  # the best move would have drawn by rule
    needs_group: Bool  # only the plies to the conversion tell this move from others
    own_men: int  # this and the rest name the group
    own_kings: int
    foe_men: int
    foe_kings: int
    group: int
    mirror_group: int


CHOICE = dtype_of(Choice)
GROUP_FIELDS = ["own_men", "own_kings", "foe_men", "foe_kings", "group", "mirror_group"]


class Chooser:
    """It keeps the groups that it solved last. Safe to share among threads."""

    def __init__(self, rules: Rules, pieces: int, reader: Reader, cpu: Cpu) -> None:
        self._rules, self._pieces = solved_rules(rules), pieces
        self._reader, self._cpu = reader, cpu
        self._solved: OrderedDict[tuple[Material, int], Array] = OrderedDict()
        self._kept_bytes, self._solving = 0, Lock()

    def choose(self, games: Games) -> Array:
        """A `Choice` for each game, which must be covered and have a move.

        The exam's opponent plays so too: a change here needs a new version of both the exam and
        the `perfect` bot.
        """
        return self.break_ties(games, self.choose_by_results(games))

    def choose_by_results(self, games: Games) -> Array:
        """The quick half of `choose`, which solves no group."""
        return self._choose_all(games, _NO_REPLIES)

    def break_ties(self, games: Games, choices: Array) -> Array:
        """The slow half, which corrects in place the choices that need their group."""
        groups: dict[tuple[int, ...], list[int]] = {}
        unsure = np.flatnonzero(choices["needs_group"])
        for row, name in zip(unsure.tolist(), choices[GROUP_FIELDS][unsure].tolist(), strict=True):
            groups.setdefault(name, []).append(row)
        for (*material, group, mirror_group), rows in groups.items():
            replies = self._replies(Material(*material), group, mirror_group)
            informed = self._choose_all(games.select(rows), replies)
            for field in ("action", "is_detour"):
                choices[field][rows] = informed[field]
        return choices

    def _choose_all(self, games: Games, replies: Array) -> Array:
        choices = np.zeros(len(games), CHOICE)

        def run(rows: slice, lookup: Lookup) -> None:
            records = games.records[rows]
            arguments = lookup, replies, records, np.empty(len(records), GAME), choices[rows]
            looped(_choose)(0, len(records), rule_masks_array(games.rules), *arguments)

        self._reader.run_in_parts(run, len(games), _GAMES_AT_ONCE, self._cpu)
        return choices

    def _replies(self, material: Material, group: int, mirror_group: int) -> Array:
        """The scores of the group's mirror, in plies to the conversion."""
        own, mirror = (material, group), (material.mirror, mirror_group)
        with self._solving:
            key = min(own, mirror)
            if key not in self._solved:
                work, rules = new_workspace(self._rules, self._pieces, key[0]), self._rules
                with clock_stopped():
                    self._reader.run(partial(solve_group, rule_masks_of(rules), work, key[1]))
                self._solved[key] = work.scores
                self._kept_bytes += work.scores.nbytes
            self._solved.move_to_end(key)
            while self._kept_bytes > _KEPT_BYTES and len(self._solved) > 1:
                self._kept_bytes -= self._solved.popitem(last=False)[1].nbytes
            replies: Array = self._solved[key][int(key == own)]
            return replies


@inlined
def _choose(
    index: int,
    rules: RuleMasks,
    lookup: Lookup,
    replies: Array,
    games: Array,
    children: Array,
    choices: Array,
) -> None:
    """The quickest win, the slowest loss, or the draw that leaves the most ways to go wrong."""
    game, child, choice = games[index], children[index], choices[index]
    position, hops = load_position(game), hops_of(game)
    chosen, best, highest = NO_HOP, (-WIN - 1, 0, 0, 0, 0.0), -WIN
    hop = next_hop(hops, NO_HOP)
    while hop != NO_HOP:
        children[index] = game
        play(rules, child, hop)
        after = after_hop(rules, position, hop)
        progress = score = _score_after(rules, lookup, after)
        stays = _stays_in_group(rules, position, after)
        if not has_distance(lookup, position):
            progress = sign(score) * (1 if stays else WIN - 1)
            if stays and len(replies):
                reply = replies[index_in_group(rules, lookup.layout, hand_over(rules, after))]
                progress = one_ply_earlier(widened(reply))
        drawn_by_rule = child.verdict > NO_MOVES
        traps = _losing_share(rules, lookup, child) if score == 0 and not child.jumper else 0.0
        preference = (0 if drawn_by_rule else progress, progress, score, 0 - child.repeats, traps)
        if preference > best:
            chosen, best = hop, preference
        highest, hop = max(highest, progress), next_hop(hops, hop)
    choice.action, choice.is_detour = action_of(rules, position, chosen), best[1] < highest
    choice.needs_group = abs(best[1]) == 1
    choice.own_men, choice.own_kings, choice.foe_men, choice.foe_kings = material_of(position)
    choice.group = group_of(rules, lookup.layout, position)
    choice.mirror_group = group_of(rules, lookup.layout, hand_over(rules, position))


@inlined
def _stays_in_group(rules: RuleMasks, position: Position, after: Position) -> bool:
    if after.foe != position.foe or count(after.kings) != count(position.kings):
        return False
    return after.kings != position.kings or not men_are_fixed(rules)


@outlined
def _score_after(rules: RuleMasks, lookup: Lookup, after: Position) -> int:
    """A hop's score for the side that has played it."""
    score = probe(rules, lookup, after if after.jumper else hand_over(rules, after))
    return score if after.jumper else one_ply_earlier(score)


@inlined
def _losing_share(rules: RuleMasks, lookup: Lookup, game: Game) -> float:
    """The share of the mover's hops that lose."""
    position, hops, losing = load_position(game), hops_of(game), 0
    hop = next_hop(hops, NO_HOP)
    while hop != NO_HOP:
        losing += _score_after(rules, lookup, after_hop(rules, position, hop)) < 0
        hop = next_hop(hops, hop)
    return losing / count_hops(hops)
