"""The reward function for GRPO, called as TRL calls it."""

import runpy
from pathlib import Path

from checkers_experiments.puzzles import load_puzzles

EXAMPLE = Path(__file__).parents[2] / "examples/grpo_puzzles.py"


def test_each_completion_is_rewarded_by_its_own_puzzle():
    example, puzzles = runpy.run_path(str(EXAMPLE)), load_puzzles()[:2]
    first, second = example["training_rows"](puzzles)
    assert second["prompt"] == [{"role": "user", "content": puzzles[1].prompt}]
    rows, replies = (
        [second, second, first],
        [puzzles[1].solutions[0], "Pass.", puzzles[0].solutions[0]],
    )
    rewards = example["reward_function"](puzzles)(
        prompts=[row["prompt"] for row in rows],
        completions=[[{"role": "assistant", "content": reply}] for reply in replies],
        completion_ids=[[0]] * 3,
        puzzle=[row["puzzle"] for row in rows],
    )
    assert rewards == [1, 0, 1]
