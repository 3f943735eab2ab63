"""The page loses no game, and a reload changes nothing."""

import re

import pytest
from playwright.sync_api import expect

from tests.experiments.play.support import serving

TWO_GAMES = '[Event "A"] 1. 9-13 *\n[Event "B"] 1. 11-15 22-18 *'


def play_two_moves(tab):
    tab.new_game()
    tab.click(10, 14)
    tab.expect_moves("10-14")
    tab.click(24, 20)
    tab.expect_moves("10-14", "24-20")


def load_a_file(tab):
    tab.load("1. 12-16 *")
    tab.expect_moves("12-16")


def play_again(tab):
    tab["#draw"].click()
    tab["#again"].click()
    tab.expect_moves()


def move_from_an_earlier_position(tab):
    tab.keys("ArrowLeft")
    tab.click(23, 19)
    expect(tab["#notice"]).to_contain_text("kept under Games")


def undo_and_play_on(tab):
    tab.keys("u")
    tab.expect_moves("10-14")
    tab.click(23, 19)
    tab.expect_moves("10-14", "23-19")


def start_another(tab):
    tab.new_game("italian")


@pytest.mark.parametrize(
    "replace",
    [load_a_file, start_another, play_again, move_from_an_earlier_position, undo_and_play_on],
)
def test_a_replaced_game_can_be_returned_to_even_after_a_reload(tab, replace):
    play_two_moves(tab)
    replace(tab)
    tab.reload()
    tab.return_to("2 plies: 10-14 24-20")
    tab.expect_moves("10-14", "24-20")


def test_a_game_is_listed_once_as_it_stands_and_deleted_only_off_the_board(tab):
    play_two_moves(tab)
    tab.press_at_once("resign", "undo", "draw", "undo")
    expect(tab["#headline"]).to_have_text("Black to move")
    tab.keys("g")
    expect(tab["#history-list li span:nth-child(2)"].first).to_have_text("*")
    expect(tab["#history-list li"]).to_have_text([re.compile("10-14 24-20On the board")])
    tab.keys("Escape")
    tab.new_game()
    tab.keys("g")
    tab.page.once("dialog", lambda dialog: dialog.accept())
    tab["#history-list .link"].click()
    expect(tab["#history-empty"]).to_be_visible()


def test_games_waits_for_a_change_that_the_server_has_not_answered(tab):
    play_two_moves(tab)
    with tab.holding("game"):
        tab.press_at_once("draw", "history")
        tab.page.wait_for_timeout(200)  # long enough to list the games too early
    expect(tab["#history-list li span:nth-child(2)"].first).to_have_text("1/2-1/2")


def test_a_game_that_is_deleted_while_the_list_is_read_stays_deleted(tab):
    play_two_moves(tab)
    left = tab.page.evaluate("""async () => {
      const { keptGames } = await import("/static/storage.js");
      await keptGames.refresh();
      const reading = keptGames.refresh();
      for (const key of [...keptGames.entries.keys()]) keptGames.delete(key);
      await reading;
      return keptGames.entries.size;
    }""")
    assert left == 0


def test_games_returns_to_a_game_without_the_moves_that_were_taken_back(tab):
    play_two_moves(tab)
    tab.keys("u")
    tab.expect_moves("10-14")
    tab.new_game()
    tab.keys("g")
    tab["#history-list .game-entry"].first.click()
    tab.expect_moves("10-14")
    tab.return_to("Earlier line")
    tab.expect_moves("10-14", "24-20")


def test_a_game_that_another_tab_deletes_is_kept_when_it_leaves_the_board(tab):
    play_two_moves(tab)
    tab.page.evaluate("""async () => {
      const { keptGames } = await import("/static/storage.js");
      for (const key of [...keptGames.entries.keys()]) keptGames.delete(key);
    }""")
    tab.new_game()
    tab.return_to("2 plies: 10-14 24-20")
    tab.expect_moves("10-14", "24-20")


def test_an_entry_of_an_earlier_version_opens(tab):
    players = {"black": None, "white": {"agent": "named-0a64c618", "level": 2}}
    record = {"id": "a", "day": "2026-01-02", "variant": "american", "fen": None, "loaded": None}
    record |= {"moves": ["9-13"], "ending": None, "players": players}
    record |= {"formerPlayers": {"black": "runs/a"}}
    entry = {"key": "a 9-13 ", "record": record, "agents": {"white": "runs/b"}}
    tab.page.evaluate(
        "async (entry) => (await import('/static/storage.js')).keptGames.put(entry)",
        entry | {"time": 0, "title": "Old", "score": "*"},
    )
    tab.return_to("Old")
    game = tab.download()
    assert (game.tags["Black"], game.tags["White"], len(game.moves)) == ("runs/a", "runs/b", 1)


def test_an_open_page_follows_a_server_through_its_restarts(tab):
    agent = "alphabeta:depth=1"
    with serving(agent) as first:
        tab.visit(first.url)
    tab.click(10, 14)
    expect(tab["#notice"]).to_contain_text("does not answer")
    with serving("greedy", port=first.port):
        expect(tab["#notice"]).to_have_text(
            f"You play White, because this server does not offer {agent}."
        )
        tab.click(10, 14)
        tab.expect_moves("10-14")
        assert tab.download().tags["White"] == agent
    with serving(agent, port=first.port):
        expect(tab["#moves button"]).to_have_count(2)
        expect(tab["#notice"]).to_be_empty()


def test_a_game_outlasts_a_server_that_restarts_with_other_options(tab):
    with serving("alphabeta:depth=1") as first:
        tab.visit(first.url)
        tab.click(10, 14)
        expect(tab["#moves button"]).to_have_count(2)
    with serving("greedy", variant="russian", port=first.port):
        tab.reload()
        expect(tab["#notice"]).to_contain_text("Your last game is kept under Games")
        tab.return_to("2 plies: 10-14")
        expect(tab["#moves button"]).to_have_count(2)
        expect(tab["#notice"]).to_contain_text("You play White")
        assert tab.download().tags["White"] == "alphabeta:depth=1"


@pytest.mark.parametrize("question", ["setup", "game"])
def test_a_failed_request_after_a_reload_is_sent_again(tab, question):
    play_two_moves(tab)
    tab.page.route(f"**/api/{question}", lambda route: route.abort(), times=1)
    tab.reload()
    tab.expect_moves("10-14", "24-20")
    expect(tab["#notice"]).to_be_empty()


def test_a_reload_while_the_agent_thinks_does_not_pause_it(tab):
    tab.page.route(re.compile("/api/(move|setup)"), lambda route: route.abort())  # as a reload does
    tab.click(10, 14)
    expect(tab["#headline"]).to_have_text("Paused")
    tab.page.unroute_all()
    tab.reload()
    expect(tab["#moves button"]).to_have_count(2)


def test_undo_ends_the_pause_after_a_failure(tab):
    tab.page.route("**/api/move", lambda route: route.fulfill(status=500), times=1)
    tab.click(10, 14)
    expect(tab["#headline"]).to_have_text("Paused")
    tab.keys("u")
    tab.expect_moves()
    tab.click(9, 13)
    expect(tab["#moves button"]).to_have_count(2)


def test_a_reload_keeps_the_file_and_the_choices_of_the_analysis(tab):
    tab.load(TWO_GAMES)
    tab["#games button"].last.click()
    tab.expect_moves("11-15", "22-18")
    tab.keys("a")
    tab["#network"].select_option("pretrained")
    tab["#analysis-level"].select_option("0")
    tab.reload()
    expect(tab["#network"]).to_have_value("pretrained")
    expect(tab["#analysis-level"]).to_have_value("0")
    tab["#other-games"].click()
    tab["#games button"].first.click()
    tab.expect_moves("9-13")


def test_changing_the_rules_keeps_a_pasted_fen(tab):
    tab.keys("n")
    tab["#new-fen"].fill("W:Wc3:Bh8")
    tab["#new-variant"].select_option("russian")
    tab["#black-agent"].select_option(label="You")
    tab["#white-agent"].select_option(label="You")
    tab["#new-fen"].press("Enter")
    expect(tab["#fen"]).to_have_value("W:Wc3:Bh8")
