"""The tables' values, against published figures and against the plain rules."""

import json
import random
from itertools import combinations

import numpy as np
import pytest

from checkers_agents.tablebases import Probe, Tablebase, blocks, random_endgames, tablebase
from checkers_agents.tablebases.index import (
    groups_of,
    men_at,
    position_in_group,
    slices_of,
    subsets_of,
)
from checkers_agents.tablebases.probe import WIN, best_turn, probe
from checkers_agents.tablebases.sampling import random_endgame_games
from checkers_agents.tablebases.tablebase import most_pieces
from checkers_env import VARIANTS, Board, Games, get_rules
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.compiling import inlined
from checkers_env.engine.moves import can_capture
from checkers_env.engine.position import Position, hand_over
from tests.env.rules import plain
from tests.env.rules.sampling import random_position, random_rules


@inlined
def _look_up(index, rules, lookup, pieces, scores, quiet):
    own, foe, kings = pieces[index, 0], pieces[index, 1], pieces[index, 2]
    position = Position(own, foe, kings, 0, 0)
    scores[index] = probe(rules, lookup, position)
    waiting = hand_over(rules, position)
    quiet[index] = not (can_capture(rules, position) or can_capture(rules, waiting))


@inlined
def _note_disagreement(index, rules, lookup, subsets, material, size, stored, wrong):
    men = men_at(rules, lookup.layout, subsets, material, index // size)
    position = position_in_group(rules, lookup.layout, subsets, material, men, index % size)
    if not position.own & position.foe and best_turn(rules, lookup, position) != stored[index]:
        wrong[0] = index


def slice_scores(tables, own_men, own_kings, opp_men, opp_kings):
    """The score of every position with this material, and whether neither side can capture."""
    geometry, row = tables.rules.geometry, tables.rules.size // 2
    bits = [1 << geometry.bit_index(square) for square in geometry.squares]
    pieces = np.zeros((1, 3), np.int64)  # own, foe, kings
    for number, allowed, columns in (
        (own_men, bits[row:], [1, 0, 0]),
        (own_kings, bits, [1, 0, 1]),
        (opp_men, bits[:-row], [0, 1, 0]),
        (opp_kings, bits, [0, 1, 1]),
    ):
        sets = np.array([sum(chosen) for chosen in combinations(allowed, number)])
        old, new = np.nonzero((pieces[:, :1] | pieces[:, 1:2]) & sets == 0)
        pieces = pieces[old] + np.outer(sets[new], columns)
    scores, quiet = np.empty(len(pieces), np.int64), np.empty(len(pieces), bool)
    tables.reader.run(
        lambda lookup: Cpu(1).run(
            _look_up, len(pieces), tables.rules, lookup, pieces, scores, quiet
        )
    )
    return scores, quiet


def best_of(replies):
    """The value of a position whose moves leave the other side with `replies`."""
    if losses := [reply.plies or 0 for reply in replies if reply.result == "loss"]:
        return Probe("win", min(losses) + 1)
    if any(reply.result == "draw" for reply in replies):
        return Probe("draw", None)
    return Probe("loss", max(((reply.plies or 0) + 1 for reply in replies), default=0))


def check_against_successors(tables, samples):
    rules, rng, results = tables.rules, random.Random(0), set()

    def value(side, pieces):
        return tables.probe(Board.from_fen(plain.fen(rules, side, pieces), rules))

    for _ in range(samples):
        own = rng.randint(1, tables.pieces - 1)
        foe = tables.pieces - own if rng.random() < 0.9 else 1
        game = random_position(rules, rng, own, foe, kings=0.5)
        other = plain.OTHER[game.side]
        expected = best_of([value(other, plain.after(rules, game.pieces, r)) for r in game.routes])
        if rules.giveaway and not game.routes:
            expected = Probe("win", 0)
        one_each = len(game.pieces) == 2 and game.routes and not game.routes[0].taken
        if rules.endings == "turkish" and one_each:
            expected = Probe("draw", None)
        if len(game.pieces) > tables.distances:
            expected = Probe(expected.result, None)
        assert value(game.side, game.pieces) == expected, plain.fen(rules, game.side, game.pieces)
        results.add(expected.result)
    return results


@pytest.mark.parametrize("distances", [4, 2])
def test_american_slices_match_cake(reference, distances):
    tables = Tablebase.open("american", 4, distances=distances)
    rows = json.loads((reference / "endgame_counts.json").read_text())
    assert len(rows) == 41
    for row in rows:
        expected = [row.pop(result) for result in ("loss", "draw", "win")]
        scores, quiet = slice_scores(tables, **row)
        assert np.bincount(np.sign(scores[quiet]) + 1, minlength=3).tolist() == expected, row


@pytest.mark.parametrize(
    ("pieces", "within_reach"), [(4, 4), pytest.param(5, 7, marks=pytest.mark.slow)]
)
def test_classic_endings_match_the_books(reference, pieces, within_reach):
    tables = Tablebase.open("american", pieces)
    endings = json.loads((reference / "classic_endgames.json").read_text())
    covered = [ending for ending in endings if tables.covers(Board.from_fen(ending["fen"]))]
    assert len(covered) == within_reach
    for ending in covered:
        assert tables.probe(Board.from_fen(ending["fen"])).result == ending["result"], ending


@pytest.mark.parametrize(("pieces", "plies"), [(2, 13), (3, 61), (4, 109)])
def test_longest_american_wins(pieces, plies):
    assert Tablebase.open("american", pieces).longest_win() == plies


def test_two_american_kings_beat_one_within_33_plies():
    scores, _ = slice_scores(Tablebase.open("american", 3), 0, 2, 0, 1)
    assert WIN - scores[scores > 0].min() == 33


def test_two_german_kings_always_beat_one():
    scores, quiet = slice_scores(Tablebase.open("german", 3), 0, 2, 0, 1)
    assert quiet.sum() == 8330
    assert (scores[quiet] > 0).all()


@pytest.mark.parametrize("variant", [*VARIANTS, "american:giveaway=true", "russian:giveaway=true"])
def test_values_follow_from_their_successors(variant):
    tables = Tablebase.open(variant, 4 if variant.startswith("american") else 3)
    assert check_against_successors(tables, 150) == {"win", "draw", "loss"}


@pytest.mark.parametrize("seed", range(12))
def test_so_do_those_of_derived_rules(seed):
    rules = random_rules(random.Random(seed))
    rules = rules.replace(size=min(rules.size, 6), rows=1)
    pieces = {4: 4, 6: 4 if rules.lines == "diagonal" else 3}[rules.size]
    assert "win" in check_against_successors(Tablebase.open(rules, pieces), 60)


@pytest.mark.slow
@pytest.mark.parametrize("variant", VARIANTS)
def test_so_do_those_of_the_largest_tables(variant):
    pieces = {"american": 5, "american6": 6, "turkish": 3}.get(variant, 4)
    assert pieces <= most_pieces(get_rules(variant))
    assert check_against_successors(Tablebase.open(variant, pieces), 3000) == {
        "win",
        "draw",
        "loss",
    }


@pytest.mark.parametrize(
    ("variant", "pieces", "distances"),
    [
        ("american6", 5, 3),
        ("russian", 3, 2),
        ("turkish", 3, 2),
        pytest.param("american6", 6, 4, marks=pytest.mark.slow),
        pytest.param("russian", 5, 4, marks=pytest.mark.slow),
    ],
)
def test_so_do_results_without_distances(variant, pieces, distances):
    tables = Tablebase.open(variant, pieces, distances=distances)
    assert check_against_successors(tables, 150) == {"win", "draw", "loss"}


@pytest.mark.parametrize(
    ("variant", "pieces"),
    [("american6", 4), ("american6:giveaway=true", 4), ("russian", 3), ("international", 3)],
)
def test_every_result_is_that_of_the_tables_with_distances(variant, pieces):
    results, full = (Tablebase.open(variant, pieces, distances=n) for n in (2, pieces))
    for material in slices_of(full.rules, pieces):
        found, expected = (slice_scores(tables, *material)[0] for tables in (results, full))
        assert np.array_equal(np.sign(found), np.sign(expected)), material


@pytest.mark.parametrize(
    ("variant", "pieces"),
    [
        *((variant, 3) for variant in ("american", "german", "russian", "international")),
        ("turkish:size=6,rows=1,endings=none", 3),
        ("american6", 4),
        ("american6:giveaway=true", 4),
        pytest.param("american", 5, marks=pytest.mark.slow),
    ],
)
def test_every_entry_is_what_the_moves_from_it_give(variant, pieces):
    """The build runs backward. Only one set of values can also pass this check, running forward."""
    tables, wrong = Tablebase.open(variant, pieces), np.array([-1])
    for material, entries in slices_of(tables.rules, pieces).items():
        stored = tables.reader.lookup.scores[entries]
        subsets = subsets_of(len(tables.rules.geometry.squares), pieces - 1)
        size = groups_of(tables.rules, material)[1]
        arguments = tables.rules, tables.reader.lookup, subsets, material, size, stored, wrong
        Cpu().run(_note_disagreement, len(stored), *arguments)
        assert wrong[0] == -1, material


@pytest.mark.parametrize(
    ("variant", "fen", "expected"),
    [
        ("american", "W:W:B1", Probe("loss", 0)),
        ("american", "W:W18:B", Probe("win", 1)),
        ("american", "W:W5:BK1", Probe("loss", 0)),
        ("american", "W:W27:B14,23", Probe("win", 1)),
        ("turkish", "W:WKa1:Bd7", Probe("draw", None)),
        ("turkish", "W:WKd1:Bd7", Probe("win", 1)),
    ],
)
def test_positions_at_the_end_of_a_game(variant, fen, expected):
    assert Tablebase.open(variant, 3).probe(Board.from_fen(fen, variant)) == expected


def test_the_draw_with_one_piece_each_is_part_of_the_tables():
    def result(variant):
        board = Board.from_fen("W:WK15:BK4", variant)
        return Tablebase.open(variant, 2).probe(board).result

    assert (result("american"), result("american:endings=turkish")) == ("win", "draw")


@pytest.mark.parametrize("distances", [3, 2])
def test_a_batch_agrees_with_single_probes(distances):
    tables = Tablebase.open("russian", 3, distances=distances)
    boards = random_endgames("russian", 200, pieces=4)
    probes = tables.probe_batch(boards)
    assert [len(column) for column in tables.probe_batch([])] == [0, 0, 0]
    assert probes.covered.tolist() == [len(board.pieces()) == 3 for board in boards]
    for board, covered, value, plies in zip(boards, *probes, strict=True):
        single = tables.probe(board) if covered else Probe("draw", None)
        assert single.result == ("draw", "win", "loss")[value]
        assert plies == (single.plies if single.plies is not None else -1 if value else 0)
    assert (probes.plies == -1).any() == (distances == 2)


@pytest.mark.parametrize("threads", [1, 3])
def test_a_cache_that_keeps_overflowing_gives_the_same_results(monkeypatch, threads):
    games = random_endgame_games(get_rules("american"), 3000, pieces=4, seed=0)
    expected = Tablebase.open("american", 4).probe_batch(games).values
    monkeypatch.setattr(blocks, "_CACHED_BLOCKS", 100)
    monkeypatch.setattr(tablebase, "_PROBES_AT_ONCE", 50)
    tables = Tablebase.open("american", 4, distances=2, threads=threads)
    assert np.array_equal(tables.probe_batch(games).values, expected)


@pytest.mark.parametrize(
    ("fen", "good", "bad"),
    [("W:W32:B27,K18,19", "32x23x14", "32x23x16"), ("B:W6,14,K15:B1", "1x10x19", "1x10x17")],
)
def test_a_game_in_mid_capture_is_worth_its_best_continuation(fen, good, bad):
    tables, board = Tablebase.open("american", 4), Board.from_fen(fen)
    worth = {str(move): probe for move, probe in tables.probe_moves(board).items()}
    assert list(worth) == [good, bad]
    games = Games.from_boards([board])
    games.step(board.actions(bad)[:1])
    covered, values, plies = tables.probe_batch(games)
    assert games.mid_capture.all() and covered.all()
    assert Probe(("draw", "win", "loss")[values[0]], plies[0] or None) == worth[good]


def test_moves_are_listed_best_first_and_the_board_stays():
    board = Board.from_fen("W:WK19,K23:B12,K28")
    worth = Tablebase.open("american", 4).probe_moves(board)
    assert [probe.plies for probe in worth.values()] == [61, 65, 65, 69, 2, 2]
    assert str(next(iter(worth))) == "23-27"
    assert board.moves == ()


def test_what_the_tables_do_not_hold_is_refused():
    tables = Tablebase.open("american", 2)
    german = Board.from_fen("W:WK1:BK32", "german")
    assert not tables.covers(Board()) and not tables.covers(german)
    with pytest.raises(ValueError, match="has 24 pieces, and these tables cover at most 2"):
        tables.probe(Board())
    with pytest.raises(ValueError, match="has 24 pieces, and these tables cover at most 2"):
        tables.best_actions(Games.from_boards([Board()]))
    assert tables.in_time_batch([Board()]).tolist() == [False]
    with pytest.raises(ValueError, match="tables for american, not for german"):
        tables.probe(german)
