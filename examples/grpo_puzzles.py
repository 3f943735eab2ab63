"""Train a language model on puzzles with TRL's GRPO. It needs `pip install trl`.

checkers puzzles --generate 10000 --out train.jsonl
python examples/grpo_puzzles.py train.jsonl --model Qwen/Qwen2.5-0.5B-Instruct --out grpo
checkers puzzles examples/language_model.py:model=grpo,max_new_tokens=512,retries=0
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import tyro

from checkers_experiments.puzzles import Puzzle, read_puzzles

Chat = list[dict[str, str]]


def training_rows(puzzles: list[Puzzle]) -> list[dict[str, Any]]:
    return [
        {"prompt": [{"role": "user", "content": puzzle.prompt}], "puzzle": index}
        for index, puzzle in enumerate(puzzles)
    ]


def reward_function(puzzles: list[Puzzle]) -> Callable[..., list[float]]:
    def solved(completions: list[Chat], puzzle: list[int], **_: Any) -> list[float]:
        """TRL passes each further column of the rows by its name."""
        pairs = zip(puzzle, completions, strict=True)
        return [puzzles[index].reward(chat[-1]["content"]) for index, chat in pairs]

    return solved


def main(file: Path, /, model: str, out: str) -> None:
    from datasets import Dataset
    from trl import GRPOConfig, GRPOTrainer

    puzzles = read_puzzles(file)
    trainer = GRPOTrainer(
        model,
        reward_funcs=reward_function(puzzles),
        args=GRPOConfig(output_dir=out),
        train_dataset=Dataset.from_list(training_rows(puzzles)),
    )
    trainer.train()
    trainer.save_model(out)


if __name__ == "__main__":
    tyro.cli(main)
