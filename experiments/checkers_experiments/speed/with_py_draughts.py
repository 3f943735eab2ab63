"""py-draughts, a board library in pure Python, in International draughts."""

from random import Random

from draughts import StandardBoard

from checkers_experiments.speed.plan import Work


def play_board() -> Work:
    """One whole random game a call. `game_over` would generate the moves a second time."""
    choice = Random(0).choice

    def work() -> dict[str, int]:
        board, turns = StandardBoard(), 0
        while not board.is_draw and (moves := board.legal_moves):
            board.push(choice(moves))
            turns += 1
        return {"turns": turns}

    return work
