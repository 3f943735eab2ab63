import io
import json
import re
import sys

import pytest
from PIL import Image

from checkers_env import Annotation, read_pdn
from checkers_experiments.analysis import Analyst
from checkers_experiments.cli.main import main

SHOT = "W:W27,28,31,32:B11,19,20"
GIFT = '[Black "Müller [bold]&#27;[2J"]\n[GameType "21"]\n1. 11-15 23-19 2. 15-18 {Oh} 22x15 *\n'
RUSSIAN = "% kept\n[Event  'Odd   layout']\n1. cd4 dc5\n2. de5 f:d4 0:1\n"
ILLEGAL = '[GameType "21"] 1. 11-15 22-18 2. 8-11 *\n'


@pytest.fixture
def analyze(capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("CHECKERS_TABLEBASES", str(tmp_path / "tables"))
    (tmp_path / "one.pdn").write_text(GIFT, "latin-1")
    (tmp_path / "three.pdn").write_text(f"{GIFT}\n{RUSSIAN}\n{ILLEGAL}", "utf-16")

    def run(*arguments, agent="alphabeta:depth=4"):
        chosen = ["--agent", agent] if agent else []
        return main(["analyze", *arguments, *chosen]), *capsys.readouterr()

    return run


def test_a_position_by_the_default_agent(analyze):
    status, out, _ = analyze(SHOT, "--sims", "3000", "--json", agent=None)
    record = json.loads(out)
    assert (status, record["best"], record["result"]) == (0, "27-24", "win")
    assert sum(move["policy"] for move in record["moves"]) == pytest.approx(1, abs=0.01)
    _, out, _ = analyze("start", "--sims", "0", agent=None)
    assert "by pretrained:sims=0" in out and "Policy" in out and "11-15" in out


def test_a_position_for_people_and_its_pictures(analyze, tmp_path):
    status, out, _ = analyze(SHOT, "--picture", "shot.svg")
    assert status == 0 and "For White: win" in out and "Expected play: 27-24 20x27" in out
    assert "<polyline" in (tmp_path / "shot.svg").read_text()
    analyze(SHOT, "--picture", "shot.gif")
    with Image.open(tmp_path / "shot.gif") as gif:
        assert gif.n_frames == 4


def test_a_file_may_hold_a_fen(analyze, tmp_path):
    (tmp_path / "shot.fen").write_text(f"{SHOT}\r\n", "utf-8-sig")
    assert json.loads(analyze("shot.fen", "--json")[1])["fen"] == SHOT


def test_tables_are_offered_and_then_used(analyze):
    assert "--tables 4 would build" in analyze("B:WK32:BK1,K2")[1]
    analyze("B:WK32:BK1,K2", "--tables", "3")
    out = analyze("B:WK32:BK1,K2")[1]
    assert "Aids: endgame tables" in out
    assert "plies, by the endgame tables" in out and "would build" not in out


def test_standard_output_is_the_annotated_game_alone(analyze, tmp_path):
    status, out, err = analyze("one.pdn", "--picture", "game.gif")
    (game,) = read_pdn(io.StringIO(out))
    assert status == 0 and game.notes[3][0] == Annotation("??")
    assert game.tags["Black"] == "Müller [bold]\x1b[2J"
    assert "2. 15-18??" in err and "Black: 1 blunder" in err
    assert "Müller [bold]" in err and "\x1b" not in err
    assert (tmp_path / "one.pdn").read_text("latin-1") == GIFT
    with Image.open(tmp_path / "game.gif") as gif:
        assert gif.n_frames == 5


def test_moves_come_from_the_command_line_or_standard_input(analyze, monkeypatch):
    assert "15-18??" in analyze("1. 11-15 23-19 2. 15-18")[1]
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(GIFT.encode())))
    assert "15-18??" in analyze("-")[1]


def test_a_bad_game_is_copied_and_the_others_are_marked(analyze, tmp_path):
    status, out, err = analyze("three.pdn", "--out", "marked.pdn", "--json")
    record, written = json.loads(out), (tmp_path / "marked.pdn").read_text("utf-8")
    assert status == 1 and "game 3, line" in err and len(record["failures"]) == 1
    assert [game["variant"] for game in record["games"]] == ["american", "russian"]
    assert record["games"][0]["moves"][2]["mark"] == "??"
    assert written == "".join(f"{game['pdn']}\n" for game in record["games"]) + ILLEGAL


def test_one_game_is_marked_in_place_and_the_others_keep_their_text(analyze, tmp_path):
    assert analyze("three.pdn", "--game", "1", "--in-place")[0] == 0
    once = (tmp_path / "three.pdn").read_text("utf-8")
    assert "15-18??" in once and once.endswith(f"{RUSSIAN}\n{ILLEGAL}")
    analyze("three.pdn", "--game", "1", "--in-place")
    assert (tmp_path / "three.pdn").read_text("utf-8") == once


def test_all_that_stands_around_the_games_stays(analyze, tmp_path):
    unfinished = "1. 11-15 23-19 2. 15-18 22x15\n"
    lines = f"# Club night\n{GIFT}\n\n% adjourned\n{unfinished}{GIFT}\nTyped in by M.\n% end\n"
    (tmp_path / "club.pdn").write_text(lines, "utf-8")
    assert analyze("club.pdn", "--in-place")[0] == 0
    written = (tmp_path / "club.pdn").read_text("utf-8")
    assert [game.notes[3][0] for game in read_pdn("club.pdn")] == [Annotation("??")] * 3
    ours = r"\[Annotator .*\n|\?\? {checkers-env.*?}|(?<=\n)\*\n"
    assert re.sub(ours, "", written) == lines


def test_a_file_that_is_edited_meanwhile_is_not_written_over(analyze, tmp_path, monkeypatch):
    def edit_and_judge(*arguments, judge=Analyst.game):
        (tmp_path / "one.pdn").write_text(ILLEGAL)
        return judge(*arguments)

    monkeypatch.setattr(Analyst, "game", edit_and_judge)
    status, _, err = analyze("one.pdn", "--in-place")
    assert status == 2 and "was changed" in err and (tmp_path / "one.pdn").read_text() == ILLEGAL


def test_a_terminal_gets_no_control_characters(analyze, tmp_path, monkeypatch):
    raw = '[Black "\x1b[2J\x9b"] 1. 11-15 {\x1b[2J} *\n[Variant "american:\x1b[2J=="] 1. 9-13 *\n'
    (tmp_path / "raw.pdn").write_text(raw, "utf-8")
    assert "{\x1b[2J}" in analyze("raw.pdn")[1]  # a pipe gets the file as it is
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    status, out, err = analyze("raw.pdn")
    assert status == 1 and "11-15" in out and not {"\x1b", "\x9b"} & set(out + err)


def test_an_interruption_leaves_the_file_whole(analyze, tmp_path, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr(Analyst, "game", interrupt)
    assert analyze("one.pdn", "--in-place")[0] == 130
    assert (tmp_path / "one.pdn").read_text("latin-1") == GIFT
    assert len(list(tmp_path.iterdir())) == 2


def test_a_position_within_a_game(analyze):
    record = json.loads(analyze("three.pdn", "--game", "3", "--ply", "2", "--json")[1])
    assert [move["move"] for move in record["moves"]] == ["15x22"]


@pytest.mark.parametrize(
    ("arguments", "agent", "cause"),
    [
        ("B:W33:B1", None, "off the board"),
        ("missing.pdn", None, "neither a file nor a FEN"),
        ("~missing.pdn", None, "neither a file nor a FEN"),
        ("empty.pdn", None, "no game in empty.pdn"),
        ("fens.txt", None, "this is not PDN"),
        ("prose.txt", None, "this is not PDN"),
        ("one.pdn --out ./one.pdn", None, "Use --in-place to write over it"),
        ("one.pdn --out link.pdn", None, "Use --in-place to write over it"),
        ("one.pdn --out link.pdn --overwrite", None, "Use --in-place to write over it"),
        ("one.pdn --out a.pdn --in-place", None, "cannot be combined with --out"),
        ("one.pdn --out missing/a.pdn", None, "existing folder"),
        ("one.pdn --out a.gif", None, "use --picture"),
        ("one.pdn --picture a.jpg", None, ".svg, .png or .gif"),
        ("one.pdn --ply 5", None, "from 0 to 4"),
        ("three.pdn --picture a.gif", None, "Choose one with --game"),
        ("three.pdn --game 4", None, "from 1 to 3"),
        ("three.pdn --game 3", None, "a capture is available"),
        ("three.pdn --game 2", "pretrained:weights=american", "cannot play russian"),
        ("start --out a.pdn", None, "write annotated games"),
        ("start --variant pool", "pretrained", "cannot play pool"),
        ("start --variant pool --sims 8", None, "sims applies only to a network"),
        ("start --seconds -1", "alphabeta", "seconds must be above 0"),
        ("start", "mcts", "no values"),
        ("start", "mcts", "a checkpoint whose player searches the rules"),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(analyze, tmp_path, arguments, agent, cause):
    (tmp_path / "empty.pdn").touch()
    (tmp_path / "prose.txt").write_text("Dear reader,\n")
    (tmp_path / "fens.txt").write_text("B:WK32:BK1,K2\nW:WK28,K32:BK1\n")
    (tmp_path / "link.pdn").symlink_to("one.pdn")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    status, out, err = analyze(*arguments.split(), agent=agent)
    assert (status, out) == (2, "") and cause in err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
