"""All the games of a file that name no rules are read under the same ones."""

import io

import pytest

from checkers_env import PdnGame, games_to_arrays, write_pdn
from checkers_env.pdn.reading import MAX_WAITING
from checkers_experiments.dataset import write_dataset
from checkers_experiments.play import records
from tests.env.pdn.support import GOOD_GAME, random_game, read_all

# It overlooks a backward capture, which Czech men do not have.
SLIP = "1. e3-d4 d6-e5 2. d4-c5 b6xd4 3. c3-b4 e7-d6 4. b4-c5 d6xb4 5. a3xc5 *\n\n"
OPENING = "1. c3-d4 f6-e5 2. d4xf6 g7xe5 *\n\n"
TAKES_FEWER = '[FEN "W:Wa1,g3:Bb2,b4,f4"] 1. g3xe5 *\n\n'
ONLY_BRAZILIAN = '[FEN "W:Wb6:Bc7,f6"] 1. b6xd8 *\n\n'
BACKWARD = '[FEN "W:Wd4:Bc3,h8"] 1. d4xb2 *\n\n'


def untagged(variant, count, plies):
    games = (PdnGame.from_board(random_game(variant, seed, plies)) for seed in range(count))
    return "".join(str(game).partition("\n\n")[2] + "\n" for game in games)


@pytest.fixture(scope="module")
def russian():
    return untagged("russian", 100, 20)


def assert_is_the_slip(game):
    assert game.rules.name == "russian"
    assert "the jump must go on: a3xc5xe3" in game.error and "pass variant" in game.error


@pytest.mark.parametrize("place", [0, -1])
def test_a_slip_is_an_error_before_or_after_sound_games(russian, place):
    games = read_all(russian + SLIP if place else SLIP + russian)
    assert_is_the_slip(games.pop(place))
    assert {(game.rules.name, game.error, game.other_rules) for game in games} == {
        ("russian", None, ())
    }


def test_the_rules_hold_beyond_the_games_that_settled_them(russian):
    assert_is_the_slip(read_all(russian + OPENING * MAX_WAITING + SLIP)[-1])


def test_one_slip_is_no_evidence_among_many_games_that_show_nothing():
    slip, *others = read_all(SLIP + 100 * OPENING)
    assert_is_the_slip(slip)
    assert {game.rules.name for game in others} == {"russian"}


def test_a_slip_stays_an_error_when_the_sound_games_are_written_with_tags(russian):
    written = io.StringIO()
    write_pdn(written, read_all(SLIP + russian))
    assert_is_the_slip(read_all(written.getvalue())[0])


def test_tagged_games_in_another_notation_do_not_count():
    games = read_all(5 * '[GameType "21"] 1. 11-15 *\n\n' + OPENING)
    assert (games[-1].rules.name, games[-1].error) == ("russian", None)


def test_games_that_disagree_ask_for_the_variant():
    text = 5 * TAKES_FEWER + 199 * BACKWARD
    assert all("pass variant" in game.error for game in read_all(ONLY_BRAZILIAN + text))
    assert all("pass variant" in game.error for game in read_all(GOOD_GAME + OPENING))


def test_a_few_games_that_could_be_slips_do_not_decide_the_masks():
    takes_most = TAKES_FEWER.replace("g3xe5", "a1xc3xa5")
    games = read_all(5 * TAKES_FEWER + 200 * takes_most)
    assert all("pass variant" in game.error for game in games[:5])
    with pytest.raises(ValueError, match="would differ if its rules were brazilian"):
        games_to_arrays(games[5:])


def test_one_game_that_only_the_stricter_rules_allow_settles_a_file():
    games = read_all(100 * OPENING + ONLY_BRAZILIAN)
    assert {(game.rules.name, game.error) for game in games} == {("brazilian", None)}


def test_a_game_of_another_kind_is_an_error(russian):
    error = read_all(russian + "1. 32-28 19-23 *")[-1].error
    assert "fits international, but the file's others fit russian; pass variant" in error


def test_a_dataset_leaves_out_only_the_slip(russian, tmp_path):
    (tmp_path / "games.pdn").write_text(SLIP + russian)
    dataset = write_dataset(tmp_path / "games.pdn", tmp_path / "rows.npz")
    assert (dataset.variant, dataset.games) == ("russian", 100)


def test_the_page_saves_a_slip_with_the_rules_of_its_file(russian):
    opened = records.open_game((SLIP + russian).encode(), 1)
    assert opened["variant"] == "russian" and "is illegal" in opened["error"]
    board = read_all(SLIP, "russian")[0].end()
    (saved,) = read_all(records.game_text(board, {}, opened["source"], None))
    assert saved.rules.name == "russian" and "is illegal" in saved.error
