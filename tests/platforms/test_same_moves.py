"""The shipped agents play the moves that were recorded on x86-64 Linux."""

import pytest

from checkers_agents import load_agent
from checkers_env import Board

GAMES = {
    "champion:nodes=2000": (
        "11-15 22-18 15x22 25x18 12-16 29-25 9-13 25-22 16-20 18-15 10x19 24x15 7-10 27-24 "
        "20x27 31x24 10x19 24x15 5-9 28-24 9-14 22-18 1-5 18x9 5x14 32-27 3-7 23-19 7-11 15-10"
    ),
    "pretrained:sims=0": (
        "11-15 22-17 8-11 17-13 4-8 23-19 15-18 24-20 11-15 28-24 8-11 26-23 9-14 31-26 6-9 "
        "13x6 2x9 26-22 1-6 32-28 9-13 22-17 13x22 20-16 11x20 21-17 14x21 23x14 10x17 "
        "25x18x11x2"
    ),
}


@pytest.mark.parametrize("name", GAMES)
def test_an_agent_plays_its_recorded_game(name):
    agent, board = load_agent(name), Board("american")
    for _ in range(30):
        board.push(agent.choose(board))
    assert " ".join(map(str, board.moves)) == GAMES[name]
