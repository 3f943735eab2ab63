"""What the server answers about games, agents, analysis and PDN."""

import io
import shutil

import pytest

from checkers_agents import Tablebase, load_agent
from checkers_agents.players.spec import BOTS
from checkers_agents.tablebases.files import stored_tables
from checkers_agents.weights.shipped import find_weights
from checkers_env import VARIANTS, Board, Comment, Games, read_pdn
from checkers_experiments.play import records
from checkers_experiments.play.games import MAX_PLIES
from checkers_experiments.play.roster import Roster
from tests.experiments.play.support import FIRST_POSITION, serving

SHUFFLE = {"fen": "B:WK32:BK1", "moves": ["1-5", "32-28", "5-1", "28-32"] * 2}
RECORDED = b'[Event "Club"] [Result "0-1"] 1. 11-15 {early} 23-19 2. 8-11 {late} 22-17 0-1'

BUILT_IN = [*BOTS, "pretrained"]  # a page never starts a program


def test_every_agent_and_rule_set_is_offered(client):
    setup = client.setup()
    assert {agent["id"] for agent in setup["agents"]} == set(BUILT_IN)
    assert [variant["name"] for variant in setup["variants"]] == list(VARIANTS)
    assert setup["start"]["players"] == {"black": None, "white": {"agent": "alphabeta", "level": 2}}


@pytest.mark.parametrize(
    ("variant", "openings", "first"),
    [
        ("american", 7, "9-13"),
        ("international", 9, "31-26"),
        ("russian", 7, "a3-b4"),
        ("turkish", 8, "a3-a4"),
    ],
)
def test_moves_are_named_as_each_game_names_them(client, variant, openings, first):
    legal = client.ask("game", {"variant": variant})["positions"][0]["legal"]
    assert (len(legal), legal[0]["text"]) == (openings, first)


@pytest.mark.parametrize(
    ("game", "reason"),
    [
        (
            {"moves": ["11-15", "22-18", "8-11"]},
            "a capture is available, and must be played: 15x22",
        ),
        (
            {"variant": "russian", "moves": ["c3-d4", "f6-e5", "a3-b4"]},
            "a capture is available, and must be played: d4xf6",
        ),
        ({"variant": "russian", "moves": ["c3-40"]}, "square 40 is off the board (1-32)"),
        (
            {"fen": "B:W14,15,22,23,32:B10", "moves": ["10x26"]},
            "ambiguous: it could be 10x17x26 or 10x19x26",
        ),
        ({"moves": ["9-a6"]}, "a6 is a light square"),
        ({"fen": "B:W40:B1"}, "bad FEN 'B:W40:B1': square 40 is off the board (1-32)"),
        ({"variant": "rusian"}, "unknown variant 'rusian'; did you mean 'russian'?"),
    ],
)
def test_a_refusal_gives_the_engines_reason(client, game, reason):
    assert client.refusal("game", game) == reason


@pytest.mark.parametrize(
    ("game", "hand", "text", "move"),
    [
        ({"fen": "B:W14,22,23:B9"}, [9, 18], "18x27", "9x18x27"),
        ({"fen": "B:W14,22,23:B9"}, [9, 18], "9x25", "9x18x25"),
        ({"variant": "russian", "fen": "W:WKa1:Bc3,f4"}, [29, 15], "e5:h2", "a1xe5xh2"),
        ({"fen": "B:W14,15,22,23:BK10"}, [10, 19, 26], "26-10", "10x19x26x17x10"),
    ],
)
def test_a_typed_move_may_continue_the_one_in_hand(client, game, hand, text, move):
    assert client.ask("play", game, hand=hand, text=text)["moves"][-1]["text"] == move


def test_a_draw_by_rule_ends_the_game_but_a_record_may_go_on(client):
    assert client.ask("game", SHUFFLE)["outcome"]["reason"] == "the position has repeated"
    assert "game is over" in client.refusal("move", SHUFFLE, player={"agent": "random"})
    assert client.ask("game", SHUFFLE | {"moves": [*SHUFFLE["moves"], "1-6"]})["outcome"] is None


def test_each_built_in_agent_moves_at_its_lowest_level(client):
    game = {"fen": "B:W14,16,23:B9,11"}
    for agent in BUILT_IN:
        move = client.ask("move", game, player={"agent": agent, "level": 0})["move"]
        assert move in ("9x18x27", "11x20")


def test_a_level_sets_the_budget(client):
    shot = {"fen": "W:W27,28,31,32:B11,19,20"}  # 27-24 gives a man and takes two or more
    (listed,) = (agent for agent in client.setup()["agents"] if agent["id"] == "alphabeta")
    for level, name in enumerate(
        ["alphabeta:depth=1", "alphabeta:depth=3", "alphabeta:nodes=8000"]
    ):
        player = {"agent": "alphabeta", "level": level}
        expected = load_agent(name).choose(Board.from_fen(shot["fen"]))
        assert client.ask("move", shot, player=player)["move"] == str(expected)
        assert listed["level_names"][level] == name


def test_a_network_plays_only_its_own_rules(client):
    player = {"agent": "pretrained", "level": 0}
    played = client.ask("move", {"variant": "international"}, player=player)["move"]
    assert played == str(load_agent("pretrained:sims=0").choose(Board("international")))
    refusal = client.refusal("move", {"variant": "pool"}, player=player)
    assert refusal.endswith("russian, brazilian and turkish, and cannot play pool")


@pytest.mark.parametrize(
    ("variant", "opponent"),
    [("american", "champion"), ("turkish", "champion"), ("turkish:rows=1", "alphabeta")],
)
def test_the_default_opponent_fits_the_rules(variant, opponent):
    with serving(variant=variant) as client:
        players = client.setup()["start"]["players"]
    assert [player["agent"] for player in players.values() if player] == [opponent]


def test_a_named_checkpoint_plays_and_analyses():
    with serving(find_weights("pretrained"), "mcts:sims=5", watch=True) as client:
        setup = client.setup()
        network, bot = setup["agents"][:2]
        assert [p["agent"] for p in setup["start"]["players"].values()] == [
            network["id"],
            bot["id"],
        ]
        assert (len(network["levels"]), len(bot["levels"])) == (5, 1)
        played = client.ask("move", player={"agent": network["id"], "level": 0})["move"]
        assert played == str(load_agent("pretrained:sims=0").choose(Board()))
        assert len(client.ask("search", network=network["id"], level=0)["moves"]) == 7
        assert "not a network" in client.refusal("search", network=bot["id"], level=0)


@pytest.mark.parametrize(
    ("fen", "color", "accepted", "why"),
    [
        (None, "white", False, "early"),
        ("B:W21-32:B1-4", "white", False, "ahead"),
        ("B:W21-32:B1-4", "black", True, "behind"),
        ("B:W29-32:B1-4", "white", True, "even"),
        ("B:WK32:BK1", "white", True, "tables show a draw"),
        ("B:WK32:BK10,K11", "black", False, "show that it wins"),
        ("B:WK32:BK10,K11", "white", True, "show that it loses"),
    ],
)
def test_a_draw_offer_is_judged_from_the_agents_side(client, fen, color, accepted, why):
    answer = client.ask("draw", {"fen": fen}, player={"agent": "random"}, color=color)
    assert answer["accepted"] == accepted and why in answer["reason"]


def test_the_curve_is_for_white(client):
    board = Board.from_fen("B:W21-32:B1-4")
    black_to_move = board.copy()
    board.push("1-5")
    movers = load_agent("pretrained").values(Games.from_boards([black_to_move, board]))
    values = client.ask("curve", {"fen": "B:W21-32:B1-4", "moves": ["1-5"]}, network="pretrained")
    assert values["values"] == pytest.approx([-movers[0], movers[1]], abs=0.002)


def test_the_champion_analyses_any_named_rule_set(client):
    game = {"variant": "russian", "fen": "W:Wa1,c1,e1,g1:Bh8", "moves": ["a1-b2"]}
    found = client.ask("search", game, network="champion", level=0)
    assert found["value"] < -0.5 and found["line"][0] == found["moves"][0]["text"] == "h8-g7"
    assert min(client.ask("curve", game, network="champion")["values"]) > 0.5
    assert client.ask("draw", game, player={"agent": "champion"}, color="black")["accepted"]
    assert client.ask("curve", {"fen": "B:W32:B"}, network="champion")["values"] == [1]
    assert "no move" in client.refusal("search", {"fen": "B:W32:B"}, network="champion", level=0)


def test_the_tables_solve_first_position(client):
    verdict = client.ask("tablebase", {"fen": FIRST_POSITION})["verdict"]
    assert (verdict["result"], verdict["plies"], verdict["moves"][0]["text"]) == (
        "win",
        61,
        "23-27",
    )


def test_a_draw_by_rule_outranks_the_tables(client):
    game = {"variant": "american:ply_limit=1", "fen": "B:WK32:BK1,K2"}
    assert client.ask("tablebase", game)["verdict"]["result"] == "draw"
    assert client.ask("draw", game, player={"agent": "random"}, color="black")["accepted"]


def test_a_game_that_is_over_from_the_start(client):
    game = {"fen": "B:W32:B"}
    assert client.ask("game", game)["outcome"]["winner"] == "white"
    assert client.ask("curve", game, network="pretrained")["values"] == [1]
    assert client.ask("tablebase", game)["verdict"] is None
    assert '[Result "0-1"]' in client.ask("pdn/write", game)["text"]
    for more in ({"moves": ["32-28"]}, {"ending": "white_resigns"}):
        assert "over" in client.refusal("game", game | more)


def test_no_request_builds_large_or_derived_tables(tmp_path, monkeypatch):
    monkeypatch.setenv("CHECKERS_TABLEBASES", str(tmp_path))
    derived = {"variant": "american:must_take_most=true", "fen": "B:WK32:BK1"}
    with serving("random") as client:
        large = client.ask("tablebase", {"variant": "international", "fen": "W:W45,46:B1,2"})
        assert large == {"reach": 3, "verdict": None}
        assert client.ask("tablebase", derived) == {"reach": 0, "verdict": None}
        assert "no endgame tables" in client.refusal("move", derived, player={"agent": "perfect"})
        assert not stored_tables()
        client.ask("move", {"variant": "international"}, player={"agent": "perfect"})
    assert [file.pieces for file in stored_tables()] == [3]


def test_stored_results_give_a_verdict_with_no_length(tmp_path, monkeypatch):
    monkeypatch.setenv("CHECKERS_TABLEBASES", str(tmp_path))
    game = {"variant": "american:must_take_most=true", "fen": "B:WK32:BK1,K2"}
    Tablebase.open(game["variant"], 3, distances=2)
    with serving("random") as client:
        verdict = client.ask("tablebase", game)["verdict"]
        assert (verdict["result"], verdict["plies"], verdict["may_be_late"]) == ("win", None, False)
        client.ask("move", game, player={"agent": "perfect"})
    assert len(stored_tables()) == 2


def test_a_bad_game_opens_as_far_as_it_replays(client):
    data = '[White "Müller"] [GameType "21"] 1. 11-15 22-18 2. 8-11 {lost} *\n'
    data += '[GameType "40"] 1. 21-17 *'
    data = data.encode("utf-16")
    assert [game["white"] for game in client.upload("list", data).body["games"]] == ["Müller", ""]
    first = client.upload("open/1", data).body
    assert first["moves"] == ["11-15", "22-18"] and "a capture is available" in first["error"]
    assert "Frisian" in client.upload("open/2", data).body["error"]
    assert client.upload("open/3", data).body["error"] == "there is no game 3 in this file"


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "no game"),
        (b"Dear reader,\nhello.", "no game"),
        (b"PK\3\4\x14\0\0\0\x08", "compressed"),
    ],
    ids=["empty", "prose", "zip"],
)
def test_a_file_without_games_is_refused(client, data, cause):
    assert cause in client.upload("list", data).body["error"]


def test_a_download_keeps_the_notes_that_still_apply(client):
    loaded = client.upload("open/1", RECORDED).body

    def downloaded(moves):
        text = client.ask("pdn/write", {"moves": moves}, source=loaded["source"])["text"]
        return next(read_pdn(io.StringIO(text)))

    same, other = downloaded(loaded["moves"]), downloaded(["11-15", "23-19", "9-14"])
    assert (same.result, same.notes) == ("white", {1: [Comment("early")], 3: [Comment("late")]})
    assert (other.result, other.notes) == (None, {1: [Comment("early")]})
    assert same.tags["Event"] == other.tags["Event"] == "Club"


@pytest.mark.parametrize(
    "text",
    [
        '% From a book\n[Black \'Мир\'] [Note "a"] [Note "b"]\n1. 11-15 ; bold\n23-19 1-0\n',
        '[GameType "21"] 1. 11-15 22-18 2. 8-11 {illegal} 18x11 0-1\n',
    ],
    ids=["odd", "illegal"],
)
def test_an_unchanged_game_is_downloaded_as_it_was_written(client, text):
    loaded = client.upload("open/1", text.encode("utf-16")).body
    game = {"moves": loaded["moves"]}
    assert client.ask("pdn/write", game, source=loaded["source"])["text"] == text
    assert (loaded["result"] is None) == bool(loaded["error"])


def test_a_download_names_rules_that_only_the_file_made_clear(client):
    loaded = client.upload("open/2", b'[GameType "20"] 1. 32-28 *\n\n[Event "Forfeit"] 0-1').body
    text = client.ask("pdn/write", {"variant": loaded["variant"]}, source=loaded["source"])["text"]
    assert next(read_pdn(io.StringIO(text))).rules.name == "international"


def test_a_maze_of_captures_is_refused(client):
    maze = "W:WKb5:BKd1,Kg1,Kg2,Kb3,Ke3,Ka4,Kh4,Kc5,Kg5,Kb6,Kf6,Kh6,Ka7,Ke7,Kg7,Kd8"
    assert "more than 4,096 ways" in client.refusal("game", {"variant": "turkish", "fen": maze})


def test_a_long_file_is_cut_and_a_slow_one_refused(client, monkeypatch):
    monkeypatch.setattr(records, "MAX_GAMES", 2)
    listed = client.upload("list", b"\n".join([RECORDED] * 3)).body
    assert len(listed["games"]) == 2 and listed["more"]
    monkeypatch.setattr(records, "MAX_READING_SECONDS", -1)
    assert "seconds to read" in client.upload("list", b"\n".join([RECORDED] * 3)).body["error"]


def test_a_game_past_the_limit_is_refused(client):
    moves = SHUFFLE["moves"][:4] * (MAX_PLIES // 4 + 1)
    assert "at most 2000" in client.refusal("game", SHUFFLE | {"moves": moves})
    text = f'[GameType "21"] [FEN "{SHUFFLE["fen"]}"] {" ".join(moves)} *'
    assert "more than 2,000 plies" in client.upload("open/1", text.encode()).body["error"]


def test_all_levels_have_the_weights_that_a_run_had_at_the_start(tmp_path):
    model = tmp_path / "model.safetensors"
    shutil.copyfile(find_weights("pretrained"), model)
    roster = Roster([str(tmp_path)])
    model.write_bytes(b"replaced")
    (entry,), start = roster.named, Board()
    expected = load_agent("pretrained:sims=0")
    assert roster.choose(roster.seat(entry.id, 0, start.rules), start) == expected.choose(start)
    with roster.analyst(entry) as analyst:
        games = Games.from_boards([start])
        assert analyst.values(games) == expected.values(games)
