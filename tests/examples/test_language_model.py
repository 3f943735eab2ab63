"""The example of a Hugging Face chat model. It downloads the model."""

from pathlib import Path

import pytest

from checkers_agents import load_agent
from checkers_env import Board, move_prompt
from checkers_experiments.evaluation import play_match

EXAMPLE = Path(__file__).parents[2] / "examples/language_model.py"


@pytest.mark.slow
def test_a_real_model_replies_and_finishes_a_match():
    pytest.importorskip("transformers")
    agent = load_agent(f"{EXAMPLE}:retries=0,max_new_tokens=12,batch_size=2")
    replies = agent.complete([move_prompt(Board("american6")), "Say hello.", "Say hello."])
    assert all(0 < len(reply) < 100 for reply in replies)  # the prompt is not echoed
    assert "hello" in replies[1].lower() and "hello" in replies[2].lower()  # padded, and not
    match = play_match(agent, "random", "american6", pairs=1, max_plies=4)
    assert match.games == 2 and match.answers_a.illegal == match.illegal_a
    assert match.answers_a.total >= 2
