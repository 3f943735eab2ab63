"""The page, used in a headless browser as a person would use it."""

import re

from playwright.sync_api import expect

from checkers_env import Board, Comment
from tests.experiments.play.support import FIRST_POSITION, serving

PHONE = {"viewport": {"width": 360, "height": 740}, "has_touch": True, "is_mobile": True}
MARKUP = "<img src=x onerror=document.title=1><b>Ann</b>"


def test_a_whole_game_against_an_agent(tab):
    board = Board()
    while not board.outcome():
        move = board.legal_moves()[-1]
        expect(tab["#headline"]).to_have_text("Your move")
        tab.click(*move.path)
        board.push(move)
        if not board.outcome():
            tab.page.wait_for_timeout(300)  # most of the pause before a reply, to poll sooner
            board.push(tab["#moves button"].nth(len(board.moves)).inner_text())
    expect(tab["#headline"]).to_have_text("White wins")
    expect(tab["#detail"]).to_have_text(str(board.outcome()).partition(": ")[2] + ".")
    expect(tab["#fen"]).to_have_value(board.fen())
    expect(tab[".piece"]).to_have_count(len(board.pieces()))
    game = tab.download()
    assert (game.moves, game.result) == (list(board.moves), "white")


def test_a_multi_jump_is_played_hop_by_hop(tab):
    tab.page.emulate_media(reduced_motion="no-preference")
    tab.new_game(fen="B:W14,16,22,23:B1,9,11")
    tab.click(1, 5)
    expect(tab["#notice"]).to_contain_text("a capture is available, and must be played")
    tab.click(9)
    assert tab.targets() == {"18"}
    tab.click(18)
    assert tab.targets() == {"25", "27"}
    expect(tab["#detail"]).to_have_text("Continue the jump from 18.")
    expect(tab.square(14)).to_have_accessible_name("14, empty")
    tab.click(15)
    expect(tab["#notice"]).to_contain_text("a man cannot move backward")
    tab.drag(18, 27)
    tab.expect_moves("9x18x27")
    expect(tab["#fen"]).to_have_value("W:W16,22:B1,11,27")
    expect(tab[".piece"]).to_have_count(5)


def test_a_typed_move_continues_a_jump_and_never_stays_in_the_field(tab):
    tab.new_game(fen="B:W14,22,23,29:B1,9")
    tab.type_move("1-5")
    expect(tab["#notice"]).to_contain_text("a capture is available")
    expect(tab["#move-text"]).to_have_value("")
    expect(tab["#notice"]).to_contain_text("Cannot play 1-5")
    tab.click(9, 18)
    with tab.holding("play"):  # so the second is typed before the first is answered
        tab.type_move("18x27")
        tab.type_move("29-25")
    tab.expect_moves("9x18x27", "29-25")


def test_a_records_own_move_is_followed_in_any_spelling(tab):
    tab.load('[GameType "21"] [FEN "B:W14,23,29:B1,9"] 1. 9x18x27 29-25 2. 1-5 *')
    tab.expect_moves("9x18x27", "29-25", "1-5")
    for ply, text in enumerate(["9x27", "a1-b2"], 1):
        tab.type_move(text)
        expect(tab["#detail"]).to_have_text(f"After ply {ply} of 3.")


def test_undo_steps_back_from_the_position_in_view(tab):
    moves = ["9-13", "22-18", "10-14", "18x9"]
    tab.load(f"{' '.join(moves)} *")
    tab["#moves button"].nth(1).click()
    tab.keys("u")
    expect(tab["#detail"]).to_have_text("After ply 1 of 4.")
    tab.keys("u")
    expect(tab["#undo"]).to_be_disabled()
    tab.expect_moves(*moves)


def test_a_faulty_game_leaves_the_files_list_open(tab):
    tab.load('[GameType "40"] 1. 21-17 *\n[GameType "21"] 1. 9-13 *')
    tab["#games button"].first.click()
    expect(tab["#games-dialog .notice"]).to_contain_text("Frisian")
    tab["#games button"].last.click()
    tab.expect_moves("9-13")
    tab["#other-games"].click()
    expect(tab["#games-dialog .notice"]).to_be_empty()


def test_a_flying_king_chooses_where_to_land(tab):
    tab.new_game("international", "W:WK46:B6,32")
    tab.click(46)
    assert tab.targets() == {"28", "23", "19", "14", "10", "5"}
    tab.click(14)
    expect(tab["#fen"]).to_have_value("B:WK14:B6")

    tab.new_game("russian", "W:WKa1:Bc3,f4,a7")
    tab.drag("a1", "g7")
    expect(tab["#notice"]).to_contain_text("the king must land where the capture goes on")
    tab.click("e5")
    expect(tab.square("c3")).to_have_accessible_name("c3, black man, captured")
    assert tab.targets() == {"g3", "h2"}
    tab.click("h2")
    tab.expect_moves("a1xe5xh2")


def test_a_pdn_file_with_markup_is_shown_as_text(tab):
    tags = "".join(f'[{name} "{MARKUP}"]' for name in ("Event", "Black", "White"))
    tab.load(f'[Event "Other"] 1. 9-13 *\n{tags} 1. 11-15! {{{MARKUP}}} 23-19 (2. 22-18) 1-0')
    expect(tab["#games button"].last).to_contain_text(MARKUP)
    tab["#games button"].last.click()
    tab.expect_moves("11-15 !", "23-19")
    for place in ("#near-player b", "#tags summary", "#tags dd", "#moves .comment"):
        expect(tab[place].first).to_have_text(MARKUP)
    assert tab["img[src=x]"].count() == tab["b:text-is('Ann')"].count() == 0

    tab.click(11, 15)  # as in the record, which therefore stays whole
    expect(tab["#detail"]).to_have_text("After ply 1 of 2.")
    tab.expect_moves("11-15 !", "23-19")
    tab.keys("ArrowLeft", "ArrowRight")
    expect(tab.square(15)).to_have_accessible_name("15, black man")
    tab.click(24, 20)
    tab.expect_moves("11-15 !", "24-20")
    tab["#restore"].click()
    tab["#moves button:text('23-19')"].click()
    expect(tab["#headline"]).to_have_text("Black wins")
    game = tab.download()
    assert game.tags["White"] == MARKUP and Comment(MARKUP) in game.notes[1]


def test_a_dropped_file_is_loaded_and_a_bad_one_changes_nothing(tab):
    tab.keys("?")
    tab.drop('[Event "A"] 1. 9-13 *\n[GameType "21"] 1. 11-15 22-18 2. 8-11 1-0')
    tab["#games button"].last.click()
    expect(tab["#help-dialog"]).to_be_hidden()
    tab.expect_moves("11-15", "22-18")
    tab.keys("End")
    expect(tab["#headline"]).to_have_text("Black to move")  # and not the whole game's result
    expect(tab["#moves .fault"]).to_contain_text("'8-11' is illegal")

    tab.drop('[GameType "40"] 1. 21-17 *')
    expect(tab["#notice"]).to_contain_text("Frisian")
    tab["#other-games"].click()
    tab["#games button"].first.click()
    tab.expect_moves("9-13")


def test_the_colour_scheme_is_switched_and_remembered(tab):
    def brightness():
        color = tab["body"].evaluate("body => getComputedStyle(body).backgroundColor")
        return int(re.search(r"\d+", color)[0])

    assert brightness() > 200
    tab["#scheme"].click()
    tab.visit(tab.url)
    assert brightness() < 50
    tab["#scheme"].click()
    assert brightness() > 200


def test_a_late_reply_goes_into_no_other_game(tab):
    with tab.holding("move") as searches:
        for piece, landing in [(9, 13), (10, 14), (11, 15)]:
            tab.click(piece, landing)
            expect(tab["#headline"]).to_have_text("White is thinking")
            tab.keys("u")
            tab.expect_moves()
        tab.load("1. 12-16 *")
        tab.expect_moves("12-16")
        tab.new_game(white="Alpha-beta")
        tab.click(9, 14)
        tab.expect_moves("9-14")
        assert len(searches) == 1  # six would take all the browser's connections
    expect(tab["#moves button"]).to_have_count(2)
    expect(tab["#moves button"].first).to_have_text("9-14")


def test_hasty_presses_each_apply_to_the_game_as_it_then_is(tab):
    tab.load("1. 9-13 22-18 2. 10-14 *")
    tab.expect_moves("9-13", "22-18", "10-14")
    tab.press_at_once("last", "undo", "undo")
    tab.expect_moves("9-13")

    tab.new_game(fen="B:W18,K32:B9,K1")
    tab.click(9, 14)
    tab.expect_moves("9-14")
    tab.press_at_once("resign", "draw")
    expect(tab["#detail"]).to_have_text("White resigned.")
    tab.press_at_once("undo", "again", "undo")
    tab.expect_moves()
    tab.click(9, 13)
    tab.expect_moves("9-13")


def test_undo_flip_resign_and_draw(tab):
    tab["#draw"].click()
    expect(tab["#notice"]).to_have_text("White declines the draw: it is too early in the game.")
    expect(tab["#draw"]).to_be_disabled()
    tab.drag(11, 15)
    expect(tab["#moves button"]).to_have_count(2)
    tab["#resign"].click()
    expect(tab["#detail"]).to_have_text("Black resigned.")
    tab["#undo"].click()
    expect(tab["#headline"]).to_have_text("Your move")
    tab["#undo"].click()
    expect(tab["#fen"]).to_have_value(Board().fen())

    assert tab.square(1).bounding_box()["y"] > tab.square(32).bounding_box()["y"]
    tab["#flip"].click()
    assert tab.square(1).bounding_box()["y"] < tab.square(32).bounding_box()["y"]

    tab.new_game(fen="B:WK32:BK1", black="Greedy")
    expect(tab["#headline"]).to_have_text("Your move")
    tab["#draw"].click()
    expect(tab["#detail"]).to_have_text("The players agreed.")


def test_the_keyboard_is_enough(tab):
    tab.keys("n")
    tab["#new-fen"].fill("B:W40")
    tab.keys("Enter")
    expect(tab["#new-error"]).to_contain_text("square 40 is off the board")
    tab.keys("Escape", "b", "Enter")
    expect(tab.square(12)).to_be_focused()
    expect(tab.square(12)).to_have_accessible_name("12, black man, can move")
    tab.keys("ArrowUp", "ArrowRight", "Space")
    expect(tab["#moves button"]).to_have_count(2)
    expect(tab["#moves button"].first).to_have_text("12-16")
    tab.keys("u")
    tab.expect_moves()
    tab.keys("m", *"9-14", "Enter")
    expect(tab["#moves button"].first).to_have_text("9-14")


def test_two_tabs_are_two_games_and_survive_a_reload(tab, open_tab):
    first, second = tab, open_tab()
    first.new_game("turkish")
    first.click("d3", "d4")
    first.expect_moves("d3-d4")
    second.click(9, 13)
    expect(second["#moves button"]).to_have_count(2)
    first.page.reload()
    first.expect_moves("d3-d4")
    expect(second["#moves button"].first).to_have_text("9-13")


def test_two_agents_can_be_paused_and_stepped(tab):
    # A long game, so that it outlasts any delay before the click.
    tab.new_game("international", black="Random", white="Greedy")
    tab["#moves button"].first.wait_for()
    tab["#pause"].click()
    expect(tab["#step"]).to_be_enabled()
    played = tab["#moves button"].count()
    tab["#step"].click()
    expect(tab["#step"]).to_be_enabled()
    expect(tab["#moves button"]).to_have_count(played + 1)
    expect(tab["#headline"]).to_have_text("Paused")
    tab["#pause"].click()
    tab["#moves button"].nth(played + 1).wait_for()


def test_an_agent_that_fails_is_reported(tab, tmp_path):
    agent = tmp_path / "broken.py"
    agent.write_text("class A:\n  def choose(self, board): return '1-5'\nmake_agent = lambda: A()")
    with serving(agent, color="white") as client:
        tab.visit(client.url)
        expect(tab["#notice"]).to_contain_text("the landing square 5 is taken")
    expect(tab["#notice"]).to_contain_text("The server does not answer")


def test_the_analysis_view(tab):
    tab.new_game(fen=FIRST_POSITION)
    tab.keys("a")
    expect(tab["#verdict"]).to_have_text("White wins in 61 plies")
    legal = Board.from_fen(FIRST_POSITION).legal_moves()
    expect(tab["#candidates tbody tr"]).to_have_count(len(legal))
    expect(tab["#candidates th:visible"]).to_have_text(["Move", "Value"])
    tab["#network"].select_option("pretrained")
    expect(tab["#analysis-level"]).to_contain_text("256 simulations")
    for kind in ("policy", "visits", "exact"):
        expect(tab[f".arrows .{kind}"].first).to_be_attached()
    tab["#show-policy"].uncheck()
    expect(tab[".arrows .policy"]).to_have_count(0)
    tab["#table-moves button"].first.click()
    tab.expect_moves("23-27")
    expect(tab["#verdict"]).to_have_text("White wins in 60 plies")

    tab.new_game(fen="W:W18,32:B9,15,16")
    tab.click(18, 11)
    tab.expect_moves("18x11")
    tab.click(9, 14)
    expect(tab["#curve .share"]).to_have_attribute("points", re.compile(r"^(\S+ ){4}\S+$"))
    tab["#curve"].click(position={"x": 2, "y": 40})
    expect(tab["#fen"]).to_have_value("W:W18,32:B9,15,16")

    tab.new_game(fen="B:W14,23:B1,2,9")  # Black takes both men
    expect(tab["#value-bar"]).to_have_attribute("aria-valuenow", "-1.00")

    tab.new_game(fen="B:W32:B", black="Greedy")
    expect(tab["#value-note"]).to_have_text("White wins")
    expect(tab["#analysis"]).to_have_attribute("aria-busy", "false")
    expect(tab["#analysis-note"]).to_be_empty()

    tab.new_game("pool", "W:WKa1:Bc3")
    expect(tab["#network"]).to_have_text("Champion")
    expect(tab["#verdict"]).to_have_text("White wins in 1 ply")
    expect(tab["#value-bar"]).to_have_attribute("aria-valuenow", "1.00")


def test_it_fits_a_phone_and_takes_taps(open_tab, browser):
    tab = open_tab(browser.new_context(**PHONE, reduced_motion="reduce"))
    tab.tap(tab["#analyse"])
    for variant, move in [("international", ("32", "28")), ("turkish", ("a3", "a4"))]:
        tab.new_game(variant)
        for name in move:
            tab.tap(tab.square(name))
        tab.expect_moves("-".join(move))
        assert tab.fits_the_width()
        assert tab["#board"].bounding_box()["width"] > 300
