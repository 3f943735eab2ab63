import io
import re
from dataclasses import replace

import pytest

from checkers_agents import Tablebase, describe, load_agent
from checkers_env import VARIANTS, Annotation, Board, Comment, read_pdn
from checkers_experiments.analysis import Analyst, Verdict
from checkers_experiments.analysis.reviews import mark_for

BOT = "alphabeta:depth=4"
SHOT = "W:W27,28,31,32:B11,19,20"  # 27-24 gives one man and takes three
GIFT = '[GameType "21"] 1. 11-15 23-19 2. 15-18 22x15 3. 7-11 *'  # Black gives a man away
TRAP = "B:WK1:BK10,K14"  # 14-9 and 10-6 allow captures, and two kings beat one


def game_of(text):
    (game,) = read_pdn(io.StringIO(text))
    return game


def names(moves):
    return [str(move) for move in moves]


@pytest.fixture(scope="module")
def bot():
    return Analyst(BOT, tables=0)


@pytest.mark.parametrize("agent", [BOT, "alphabeta:nodes=5000", "pretrained:sims=3000", "champion"])
def test_a_shot_is_found_and_proven(agent):
    report = Analyst(agent, tables=0).position(Board.from_fen(SHOT))
    assert report.verdict == Verdict(1.0, "win")
    assert names(report.line[:2]) == ["27-24", "20x27"] and len(report.line[2].captures) == 3
    assert report.arrows()[report.line[0]] == 1


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_rule_set_has_a_default_agent(variant):
    board = Board(variant)
    report = Analyst(seconds=0.02, tables=0).position(board)
    assert report.agent.startswith("champion:seconds")
    assert sorted(names(move.move for move in report.moves)) == sorted(names(board.legal_moves()))
    assert report.line[0] == report.moves[0].move and -1 <= report.verdict.value <= 1
    for move in report.line:
        board.push(move)
    assert not report.board.moves


@pytest.mark.parametrize("variant", VARIANTS)
def test_the_line_goes_on_past_the_reply(variant):
    assert len(Analyst("champion:nodes=20000", tables=0).position(Board(variant)).line) > 2


def test_a_search_that_ends_after_a_fail_high_keeps_its_line():
    assert len(Analyst("champion:nodes=20000", tables=0).position(Board("italian")).line) > 8


def test_values_are_the_movers(bot):
    black, white = (bot.position(Board.from_fen(f"{turn}:W30,31:B1-4")) for turn in "BW")
    assert black.verdict.value > 0.8 and white.verdict.value < -0.8
    assert black.moves[0].men > 1.5 and white.moves[0].men < -1.5


def test_a_finished_game_has_a_verdict_and_no_moves(bot):
    report = bot.position(Board.from_fen("B:W32:B"))
    assert (report.verdict.result, report.moves, report.to_dict()["best"]) == ("loss", (), None)


def test_stored_tables_are_used_and_none_are_built_unasked(tmp_path, monkeypatch):
    monkeypatch.setenv("CHECKERS_TABLEBASES", str(tmp_path))
    board = Board.from_fen("B:WK32:BK1,K2")
    assert Analyst(BOT).position(board).verdict.result is None
    assert not list(tmp_path.iterdir())
    tables = Tablebase.open("american", 3, progress=False)
    report = Analyst(BOT).position(board)
    assert report.verdict == Verdict(1.0, "win", tables.probe(board).plies)
    assert {m.move: str(m.tables) for m in report.moves} == {
        move: str(probe) for move, probe in tables.probe_moves(board).items()
    }
    assert Analyst(BOT, tables=0).position(board).verdict.result is None


def test_without_distances_the_best_move_is_the_one_that_makes_progress(tmp_path, monkeypatch):
    monkeypatch.setenv("CHECKERS_TABLEBASES", str(tmp_path))
    Tablebase.open("american", 3, distances=2, progress=False)
    stored, analyst = set(tmp_path.iterdir()), Analyst("alphabeta:depth=1")
    board = Board.from_fen("B:WK32:BK1,K2")
    report = analyst.position(board)
    assert (report.verdict, report.may_be_late) == (Verdict(1.0, "win", None), False)
    while not board.outcome():
        board.push(analyst.position(board).moves[0].move)
    assert board.outcome().winner == "black" and set(tmp_path.iterdir()) == stored


def test_damaged_tables_are_not_built_again_unasked(tmp_path, monkeypatch):
    monkeypatch.setenv("CHECKERS_TABLEBASES", str(tmp_path))
    path = Tablebase.open("american", 2, progress=False).path
    damaged = path.read_bytes()[:-8] + b"damaged!"
    path.write_bytes(damaged)
    assert Analyst(BOT).position(Board.from_fen("B:WK32:BK1")).verdict.result is None
    assert path.read_bytes() == damaged


def test_a_draw_by_rule_outranks_the_tables():
    board = Board.from_fen("B:WK32:BK1,K2", "american:ply_limit=1")
    assert Analyst(BOT, tables=3).position(board).verdict.result == "draw"


def test_with_tables_only_a_change_of_result_is_marked():
    game = game_of(f'[FEN "{TRAP}"] 1. 14-18 1-5 2. 18-14 5-1 3. 10-6 1x17 *')
    (blunder,) = Analyst("alphabeta:depth=1", tables=3).game(game).marked
    assert (blunder.ply, blunder.mark, blunder.verdict.result) == (5, "??", "loss")
    assert blunder.better_verdict.result == "win" and blunder.better_verdict.plies


def test_a_network_marks_a_move_that_allows_a_forced_loss():
    game = game_of('[FEN "B:WK1:BK10,K14"] 1. 10-6 1x17 *')
    (blunder,) = Analyst(sims=200, tables=0).game(game).marked
    assert (blunder.ply, blunder.color, blunder.verdict.result) == (1, "black", "loss")


@pytest.mark.parametrize(("lost", "mark"), [(0.1, None), (0.2, "?!"), (0.4, "?"), (0.6, "??")])
def test_marks_follow_the_value_given_away(lost, mark):
    assert mark_for(Verdict(0.1), Verdict(0.1 - lost)) == mark


def test_a_gift_is_marked_and_the_rest_of_the_record_is_kept(bot):
    game = game_of(
        '[Event "Club"] [Annotator "A. N. Other"] [GameType "21"] {Before} 1. 11-15! 23-19 '
        "2. 15-18 {Why?} (2. 8-11 22-17) 22x15 $7 3. 7-11 *"
    )
    review = bot.game(game)
    (gift,) = [move for move in review.marked if move.mark == "??"]
    assert (gift.ply, str(gift.move)) == (3, "15-18")
    again = game_of(review.annotated().text())
    assert again.moves == game.moves and game.tags.items() <= again.tags.items()
    mark, comment, *own = again.notes[3]
    assert (mark, own) == (Annotation("??"), game.notes[3])
    assert f"Better is {gift.better}: {gift.better_verdict}" in comment.text
    assert [again.notes[ply] for ply in (0, 1, 4)] == [game.notes[ply] for ply in (0, 1, 4)]


@pytest.mark.parametrize(
    ("written", "marked"),
    [
        ("15-18 % why?\n", "15-18?? {} % why?\n"),
        ("15-18* $14", "15-18*?? $14 {}"),
        ("15 - 18, ; sure\n", "15 - 18?? {}, ; sure\n"),
        ("15-18(2. 8-11?)", "15-18?? {}(2. 8-11?)"),
    ],
)
def test_marks_are_put_into_the_records_own_text(bot, written, marked):
    tags = '% from a book\n[Source \'One\']  [Note "a"][Note "b"]'
    moves = "\n\n1.11-15   23-19\n2. {} 22:15 1-0 {{The end}}\n"
    once = bot.game(game_of(tags + moves.format(written))).text()
    signed = f'{tags}\n[Annotator "checkers-env with {describe(bot.agent)}"]'
    assert re.sub(r"{checkers-env \?\?: .*?}", "{}", once) == signed + moves.format(marked)
    again = bot.game(game_of(once))
    assert again.text() == once
    assert replace(again, moves=()).text() == signed + moves.format(written)


@pytest.mark.parametrize("layout", ["15-18??{}22x15", "15-18?? % why?\n{} 22x15"])
def test_taking_our_marks_out_joins_nothing(bot, layout):
    ours = "{checkers-env ??: -0.75. Better is 8-11: +0.02.}"
    game = game_of(GIFT.replace("15-18 22x15", layout.format(ours)))
    cleared = replace(bot.game(game), moves=()).annotated()
    assert (cleared.moves, cleared.notes) == (game.moves, {})


def test_a_game_that_was_changed_after_reading_keeps_the_change(bot):
    game = game_of(GIFT)
    game.notes[1] = [Comment("Added")]
    assert "{Added}" in bot.game(game).text()


def test_annotating_again_replaces_our_marks(bot):
    once = bot.game(game_of(GIFT)).annotated().text()
    assert "15-18??" in once
    assert bot.game(game_of(once)).annotated().text() == once
    review = bot.game(game_of(once.replace(" Better", "\nBetter")))
    assert replace(review, moves=()).annotated().notes == {}


@pytest.mark.parametrize("own", ["!", "??", " $2"])
def test_an_authors_mark_stands(bot, own):
    game = game_of(GIFT.replace("15-18", f"15-18{own}"))
    once = bot.game(game).annotated()
    mark, comment = once.notes[3]
    assert mark == Annotation(own.strip()) and "would mark ??" in comment.text
    assert replace(bot.game(game_of(once.text())), moves=()).annotated().notes == game.notes


def test_a_comment_that_someone_has_added_to_stays(bot):
    once = bot.game(game_of(GIFT)).annotated()
    edited = Comment(once.notes[3][-1].text + " But I was short of time.")
    once.notes[3][-1] = edited
    assert edited in bot.game(game_of(once.text())).annotated().notes[3]


def test_comments_name_squares_as_the_record_does(bot):
    once = bot.game(game_of('[GameType "25"] 1. c3-d4 d6-c5 2. d4-e5 f6xd4 *')).annotated().text()
    assert "d4-e5??" in once
    assert once.partition("Better is ")[2][0] in "abcdefgh"
    assert bot.game(game_of(once)).annotated().text() == once


def test_a_record_from_the_other_side_is_marked_in_our_squares(bot):
    turned = game_of('[Variant "American/English"] 1. c3-d4 d6-c5 2. d4-e5 f6xd4 3. d2-c3 *')
    text = bot.game(turned).annotated().text()
    assert "15-18??" in text
    assert game_of(text).moves == turned.moves == game_of(GIFT).moves


def test_a_game_may_go_on_past_an_unclaimed_draw(bot):
    board = Board.from_fen("B:WK32:BK1")
    for move in ["1-5", "32-28", "5-1", "28-32"] * 3:
        board.push(move)
    review = bot.game(board)
    assert len(review.moves) == 12 and not review.marked


def test_a_budget_replaces_that_in_the_name():
    assert (
        Analyst("pretrained:seconds=9", sims=7).position(Board()).agent
        == "pretrained:sims=7,version=2"
    )
    with pytest.raises(ValueError, match="an agent object has its own budget"):
        Analyst(load_agent(BOT), seconds=1)


def test_a_table_result_is_called_late_unless_it_is_proven():
    analyst = Analyst("alphabeta:depth=1", tables=3)
    board = Board.from_fen("W:WK18,K19:BK1", "american:repetition_limit=2")
    for move in ("19-24", "1-5", "24-28"):
        board.push(move)
    report = analyst.position(board)
    assert report.verdict.plies < board.record["plies_left"][0]  # only a repetition is in the way
    assert report.may_be_late and report.to_dict()["may_be_late"]
    assert not analyst.position(Board.from_fen("W:W21,22:BK4", board.rules)).may_be_late
