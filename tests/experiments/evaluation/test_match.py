import json
import time

import numpy as np
import pytest
from rich.console import Console

from checkers_agents import AgentError, load_agent
from checkers_env import VARIANTS, BatchAgent, Board, get_rules, read_pdn
from checkers_experiments.cli.main import main
from checkers_experiments.evaluation import match_table, play_match

WON_BY_MOVER = "B:W18:B14"
KINGS = "B:WK32:BK1"


class First:
    def __init__(self, rules=None):
        self.rules = rules

    def choose(self, board):
        return board.legal_moves()[0]


class Shuffler:
    """Keeps a king in its double corner."""

    def choose(self, board):
        return next(m for m in board.legal_moves() if set(m.path) <= {1, 5, 28, 32})


class FailsWithKings(BatchAgent):
    def choose_actions(self, games):
        masks = games.observe()[1]
        return np.where(games.records["kings"] != 0, -1, masks.argmax(axis=1))


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_deterministic_player_scores_half_against_itself(variant):
    match = play_match("alphabeta:depth=1", "alphabeta:depth=1", variant, pairs=4)
    assert (match.score, match.elo, match.pair_counts) == (0.5, 0, [0, 0, 4, 0, 0])
    assert (match.games, match.distinct_games, match.openings) == (8, 4, 4)


@pytest.mark.parametrize("variant", VARIANTS)
def test_search_beats_chance(variant):
    assert play_match("alphabeta:depth=3", "greedy", variant, pairs=4).score >= 0.85
    assert play_match("random", "mcts:sims=60", variant, pairs=2).score <= 0.25


def test_the_default_is_every_opening_with_both_colours():
    match = play_match("random", "random", max_plies=1)
    assert (match.games, match.openings, match.capped, match.draws) == (312, 156, 312, 312)
    assert len({(game.opening.fen(), game.color) for game in match.played}) == 312


def test_a_seed_repeats_a_match():
    def lines(seed):
        return [game.moves for game in play_match("random", "random", pairs=3, seed=seed).played]

    assert lines(1) == lines(1) != lines(2)
    assert len(set(lines(1))) == 6


@pytest.mark.parametrize("option", ["pairs", "seed", "max_plies", "adjudicate"])
@pytest.mark.parametrize("bad", [2.5, "3", True])
def test_counts_are_whole_numbers(option, bad):
    with pytest.raises(ValueError, match="must be a whole number"):
        play_match("random", "random", **{"pairs": 1, option: bad})


@pytest.mark.parametrize("options", [{}, {"pairs": 50}, {"variant": "russian"}])
def test_another_seed_plays_other_games(options):
    def starts(seed):
        match = play_match(First(), First(), seed=seed, max_plies=1, **options)
        return {game.opening.fen() for game in match.played}

    usual, one, two = map(starts, range(3))
    assert len(usual) == len(one) == len(two) == options.get("pairs", 156)
    assert not usual & (one | two) and len(one & two) < 0.05 * len(one)


def test_a_report_names_the_aids_and_the_time_for_a_move(capsys):
    class Slow(First):
        aids = ("a [red] book", "patience")

        def choose(self, board):
            time.sleep(0.05)
            return super().choose(board)

    match = play_match(First(), Slow(), pairs=2, max_plies=3)
    record = match.to_dict()
    assert (record["aids_a"], record["aids_b"]) == ([], ["a [red] book", "patience"])
    assert record["seconds_a"] < 0.025 < 0.05 <= record["seconds_b"]
    Console().print(match_table(match))
    assert "a [red] book, patience" in capsys.readouterr().out
    bots = play_match("perfect:tables=2", "alphabeta", pairs=1, max_plies=1)
    assert (bots.aids_a, bots.aids_b) == (("endgame tables",), ())


def test_numpy_integers_leave_plain_json():
    match = play_match("random", "random", pairs=np.int64(1), seed=np.int64(3), max_plies=1)
    assert json.loads(json.dumps(match.to_dict()))["seed"] == 3


def test_replayed_pairs_do_not_narrow_the_interval():
    once, often = (play_match(First(), First(), None, n, 0, [WON_BY_MOVER]) for n in (1, 300))
    assert (often.wins, often.losses, often.distinct_games) == (300, 300, 1)
    assert (often.score_low, often.score_high) == (once.score_low, once.score_high)


def test_endless_rules_are_capped(tmp_path):
    endless, path = "american:ply_limit=none,repetition_limit=none", tmp_path / "games.pdn"
    match = play_match(Shuffler(), Shuffler(), endless, openings=[KINGS], pdn=path)
    assert (match.draws, match.capped, len(match.played[0].moves)) == (2, 2, 600)
    assert [game.result for game in read_pdn(path)] == ["draw", "draw"]


def test_an_agents_own_rules_are_the_default():
    russian, german = First(get_rules("russian")), First(get_rules("german"))
    assert play_match("random", russian, pairs=1).rules == russian.rules
    with pytest.raises(ValueError, match="made for german, and cannot play russian"):
        play_match(russian, german)
    with pytest.raises(ValueError, match="made for german, and cannot play american"):
        play_match("random", german, "american")


def test_a_failure_names_agent_and_position_and_keeps_finished_games(tmp_path):
    path, openings = tmp_path / "games.pdn", [WON_BY_MOVER, "B:W29:B28", "B:W30:B1"]
    with pytest.raises(AgentError, match=r"FailsWithKings failed in \w:W\d+:BK32: .*illegal"):
        play_match(FailsWithKings(), First(), openings=openings, pdn=path)
    assert [game.result for game in read_pdn(path)] == ["black", "black"]


def test_an_exception_is_blamed_and_spares_an_older_file(tmp_path):
    path = tmp_path / "games.pdn"
    path.write_text("older")
    with pytest.raises(AgentError, match=r"Shuffler failed in B:W21.*StopIteration"):
        play_match(Shuffler(), First(), openings=[Board()], pdn=path, overwrite=True)
    assert path.read_text() == "older"


@pytest.mark.parametrize("variant", ["american", "international", "turkish"])
def test_every_game_is_written_and_replays(tmp_path, variant):
    match = play_match("greedy", load_agent("random"), variant, 2, pdn=tmp_path / "games.pdn")
    records = sorted(read_pdn(tmp_path / "games.pdn"), key=lambda game: game.tags["Round"])
    for record, game in zip(records, match.played, strict=True):
        assert (record.error, record.end().fen()) == (None, game.board().fen())
        assert record.tags[game.color.title()] == "greedy:version=1"
        assert record.result == (game.outcome.winner or "draw")


def test_the_command_prints_one_json_object(tmp_path, capsys):
    agent, openings = tmp_path / "chatty.py", tmp_path / "openings.txt"
    agent.write_text(
        "from checkers_agents import load_agent\n"
        "def make_agent():\n    print('hello')\n    return load_agent('alphabeta:depth=4')"
    )
    openings.write_text(f"{Board().fen()}\nB:W21-32:B1-11,16\n")
    assert main(["match", str(agent), "random", "--openings", str(openings), "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    expected = {"wins": 4, "draws": 0, "losses": 0, "score": 1, "elo": None, "elo_high": None}
    assert result.items() >= (expected | {"games": 4, "distinct_games": 4}).items()


def test_the_table_shows_a_name_as_it_is(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "[red].py").write_text("from checkers_agents import Random as make_agent")
    assert main(["match", "[red].py", "alphabeta:depth=4", "--pairs", "4"]) == 0
    shown = capsys.readouterr().out
    assert all(text in shown for text in ("[red].py", "0, 0, 8", "at most -"))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--pairs 0", "pairs must be a whole number from 1"),
        ("--pairs 1000000000", "pairs must be a whole number from 1"),
        ("--seed -1", "seed must be"),
        ("--max-plies 0", "max_plies must be"),
        ("--variant rusian", "did you mean 'russian'"),
        ("--variant=", "unknown"),
        ("--alpha 0.01", "need --sprt"),
        ("--pdn absent/games.pdn", "absent/games.pdn"),
        ("--pdn .", "directory"),
        ("--openings absent.pdn", "absent.pdn"),
        ("--openings one.pdn --pdn one.pdn", "is an input"),
        ("--openings one.pdn --pdn one.pdn --overwrite", "is an input"),
        ("--pdn one.pdn", "--overwrite"),
        ("--move-timeout 0", "more than 0 seconds"),
        ("--move-timeout nan", "more than 0 seconds"),
    ],
)
def test_bad_options_are_refused(tmp_path, capsys, monkeypatch, options, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "one.pdn").write_text("1. 11-15 *")
    assert main(["match", "random", "random", *options.split()]) == 2
    assert message in capsys.readouterr().err


def test_endings_are_counted_by_reason():
    match = play_match("random", "random", "american6:ply_limit=3", pairs=100, max_plies=26)
    reasons = [game.board().outcome() for game in match.played]
    for reason in ("no_pieces", "blocked", "ply_limit"):
        assert match.endings[reason] == sum(bool(r) and r.reason == reason for r in reasons) > 0
    assert match.endings["capped"] == reasons.count(None) > 0
    assert sum(match.to_dict()["endings"].values()) == 200
