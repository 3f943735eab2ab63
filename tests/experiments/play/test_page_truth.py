"""What the page shows is about the position on the board, and can be seen on a phone."""

import pytest
from playwright.sync_api import expect

from checkers_agents.networks.checkpoint import load_network, save_network
from checkers_env import Annotation, Comment
from tests.experiments.play.support import serving

STUDY = (
    '[PlyCount "4"] [Termination "time"] '
    "1. 11-15 $14 23-19 (1... 22-18 {An exchange.} 2. 15x22 25x18 (2... 26x17 $17)) 2. 8-11 22-17 *"
)


def phone(open_tab, browser, width, height):
    size = {"width": width, "height": height}
    return open_tab(browser.new_context(viewport=size, has_touch=True, is_mobile=True))


def is_in_view(tab, selector):
    """All of it is on the screen, and nothing lies over it."""
    return tab[selector].evaluate("""node => {
      const { left, top, right, bottom } = node.getBoundingClientRect();
      const [x, y] = [(left + right) / 2, (top + bottom) / 2];
      const edges = [[x, top + 1], [x, bottom - 1], [left + 1, y], [right - 1, y]];
      return edges.every((point) => node.contains(document.elementFromPoint(...point)));
    }""")


def test_no_analysis_of_another_position_is_shown(tab):
    tab.new_game()
    tab.keys("a")
    expect(tab["#candidates tbody tr"]).to_have_count(7)
    with tab.holding("search"):
        tab.click(9, 13)
        expect(tab["#value-note"]).to_have_text("Searching\N{HORIZONTAL ELLIPSIS}")
        expect(tab["#value"]).to_be_empty()
        assert tab["#candidates tbody tr"].count() == tab[".arrows g"].count() == 0
        assert tab["#value-bar"].get_attribute("aria-valuenow") is None
    expect(tab["#candidates tbody tr"]).to_have_count(7)


def test_two_agents_wait_for_a_slow_analysis(tab):
    tab.keys("a")
    expect(tab["#analysis"]).to_have_attribute("aria-busy", "false")
    with tab.holding("search"):
        tab.new_game("russian", black="Random", white="Random")
        tab.page.wait_for_timeout(1500)  # two of their pauses
        tab.expect_moves()
    tab["#moves button"].first.wait_for()


def test_the_curve_is_blank_without_a_server_and_comes_back_with_it(tab):
    with serving("greedy") as first:
        tab.visit(first.url)
        tab.load("1. 11-15 22-18 2. 15x22 *")
        tab.expect_moves("11-15", "22-18", "15x22")
    tab.keys("a")
    expect(tab["#analysis-note"]).to_contain_text("does not answer")
    assert tab["#curve .share"].count() == 0
    with serving("greedy", port=first.port):
        expect(tab["#curve .share"]).to_be_attached()
        expect(tab["#analysis-note"]).to_be_empty()


def test_the_analysis_is_that_of_the_weights_that_the_server_has_now(tab, tmp_path):
    model, (network, training) = tmp_path / "model.safetensors", load_network("pretrained")
    save_network(network, model, training)
    with serving(model) as first:
        tab.visit(first.url)
        tab.keys("a")
        expect(tab["#analysis"]).to_have_attribute("aria-busy", "false")
        curve, note = tab["#curve .share"].get_attribute("points"), tab["#value-note"].inner_text()
    for weights in network.parameters():
        weights.detach().zero_()
    save_network(network, model, training)
    level = "0,80 0,40 300,40 300,80"
    assert curve != level and not note.endswith("0.00")
    with serving(model, port=first.port):
        expect(tab["#curve .share"]).to_have_attribute("points", level)
        expect(tab["#value-note"]).to_have_text("For White. Before search: 0.00")


@pytest.mark.parametrize("size", [(1280, 640), (375, 553), (667, 375)])
def test_the_tables_verdict_stays_in_view_and_explains_a_wait(tab, size):
    tab.resize(*size)
    tab.new_game(fen="W:WK14,K19,K23:BK4")
    tab.keys("a")
    expect(tab["#analysis"]).to_have_attribute("aria-busy", "false")
    tab[".tablebase"].evaluate("section => section.scrollIntoView()")
    assert is_in_view(tab, "#table-moves li:first-child button")
    place, move = tab["#verdict"].bounding_box(), tab["#table-moves button"].first.bounding_box()
    with tab.holding("tablebase"):
        tab.page.mouse.click(move["x"] + 5, move["y"] + 5)  # a locator's click may scroll
        expect(tab["#verdict"]).to_contain_text("builds the tables")
        assert tab["#verdict"].bounding_box() == place
    expect(tab["#verdict"]).to_contain_text("White wins in")
    assert tab["#verdict"].bounding_box() == place and is_in_view(tab, "#verdict")


def test_a_proven_result_names_its_winner(tab):
    tab.new_game(fen="B:W14:B9")
    tab.keys("a")
    expect(tab["#candidates tbody td"].last).to_have_text("Black wins")
    expect(tab["#table-moves span"]).to_have_text("Black wins in 1 ply")


def test_the_side_that_is_shown_to_move_resigns(tab):
    tab.new_game()
    tab.click(9, 13)
    tab.expect_moves("9-13")
    tab.keys("ArrowLeft")
    expect(tab["#headline"]).to_have_text("Black to move")
    tab["#resign"].click()
    expect(tab["#detail"]).to_have_text("Black resigned.")


def test_an_agent_may_resign(tab, tmp_path):
    (file := tmp_path / "meek.py").write_text(
        "class Meek:\n    def choose(self, board):\n        return 'resign'\nmake_agent = Meek"
    )
    with serving(file) as client:
        tab.visit(client.url)
        tab.click(9, 13)
        expect(tab["#detail"]).to_have_text("White resigned.")


def test_variations_are_played_and_marks_are_symbols(tab):
    better, worse = "+=", "\N{MINUS-OR-PLUS SIGN}"
    tab.load(STUDY)
    tab.expect_moves(f"11-15 {better}", "23-19", "8-11", "22-17")
    tab["#moves a:text('15x22')"].click()
    tab.expect_moves(f"11-15 {better}", "22-18", "15x22", "25x18")
    expect(tab["#detail"]).to_have_text("After ply 3 of 4.")
    expect(tab["#moves .comment"]).to_have_text("An exchange.")
    tab["#moves a:text('26x17')"].click()
    expect(tab["#moves button"].last).to_have_text(f"26x17 {worse}")
    tab.keys("u")
    expect(tab["#moves button"]).to_have_count(3)
    game = tab.download()
    assert game.tags["PlyCount"] == "3" and "Termination" not in game.tags
    assert game.notes == {1: [Annotation("$14")], 2: [Comment("An exchange.")]}
    tab["#restore"].click()
    expect(tab["#moves button"].last).to_have_text("22-17")


def test_the_filter_takes_several_words_and_a_problem_says_who_moves(tab):
    problem = '[White "Václav Křišta"] [Event "Praha"] [FEN "W:W18:B1"] 0-1\n'
    tab.load(f'[Event "Praha"] 1. 9-13 *\n{problem}[White "Vaclav"] 1. 9-14 *')
    tab["#games-filter"].fill("praha  vaclav")
    expect(tab["#games li:visible"]).to_have_count(1)
    tab["#games li:visible button"].click()
    expect(tab["#headline"]).to_have_text("White to move")
    expect(tab["#detail"]).to_have_text("Recorded result: White wins.")


@pytest.mark.parametrize(("variant", "piece"), [("russian", "king"), ("brazilian", "man")])
def test_a_man_is_drawn_as_what_it_is_in_mid_capture(tab, variant, piece):
    tab.new_game(variant, "W:Wb6:Bc7,e7,h8")
    tab.click("b6", "d8")
    expect(tab.square("d8")).to_have_accessible_name(f"d8, white {piece}")
    assert tab[".piece.king"].count() == (piece == "king")


def test_errors_name_squares_as_the_board_does(tab):
    tab.click(9)
    tab[".square:not(.dark)"].nth(14).click()
    expect(tab["#notice"]).to_have_text("Not allowed: pieces stay on the dark squares.")
    tab.keys("n")
    tab["#new-variant"].select_option("russian")
    for fen, words in [("W:Wb8:Bh8", "man on b8"), ("W:Wc3:Bc3", "on square c3")]:
        tab["#new-fen"].fill(fen)
        tab["#new-fen"].press("Enter")
        expect(tab["#new-error"]).to_contain_text(words)


def test_a_record_from_the_other_side_is_explained_in_the_boards_terms(tab):
    tab.load('[GameType "23,W,8,8,A0,0"] 1. c3-d4 $18 f6-e5 2. a3-b4 *')
    expect(tab["#notice"]).to_contain_text("Here you can play 15x22.")
    expect(tab["#moves button"].first).to_have_attribute("title", "Black is winning")


def test_a_mirrored_board_is_played_on_its_dark_squares(tab):
    tab.new_game("spanish")
    assert tab[".square.dark .number"].count() == 32
    one, last = tab.square(1).bounding_box(), tab.square(32).bounding_box()
    assert one["x"] > last["x"] and one["y"] > last["y"]
    tab.click(10, 14)
    tab.expect_moves("10-14")


@pytest.mark.parametrize("size", [(375, 553), (667, 375)])
def test_a_phone_shows_the_board_a_refusal_and_who_must_capture(open_tab, browser, size):
    tab = phone(open_tab, browser, *size)
    tab.tap(tab["#new-game"])
    tab["#new-fen"].fill("W:W1:B2")
    tab.keys("Enter")
    expect(tab["#new-error"]).to_be_in_viewport(ratio=1)
    tab.keys("Escape")
    tab.new_game(fen="B:W14,32:B1,9")
    assert is_in_view(tab, "#board") and is_in_view(tab, "#status")
    tab.click(1, 5)
    expect(tab["#notice"]).to_contain_text("a capture is available")
    assert all(is_in_view(tab, part) for part in ("#board", "#headline", "#notice"))
    tab.type_move("9-20")
    expect(tab["#notice"]).not_to_contain_text("Not allowed: a capture")
    assert is_in_view(tab, "#notice") and is_in_view(tab, "#move-text")
    assert tab[".piece.movable.must"].count() == 1
    assert tab.fits_the_width()

    tab.tap(tab["#notice"])
    expect(tab["#detail"]).to_be_visible()
    draw = tab["#draw"]
    draw.scroll_into_view_if_needed()
    before = draw.bounding_box()
    tab.tap(draw)
    expect(tab["#again"]).to_be_visible()
    assert draw.bounding_box() == pytest.approx(before, abs=before["height"] / 4)
