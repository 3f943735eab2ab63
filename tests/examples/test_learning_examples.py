"""The examples of a network, a loss, a training script and a search of one's own."""

import json
import runpy
from pathlib import Path

import numpy as np
import pytest

from checkers_agents import load_agent
from checkers_agents.runtime.hardware import torch_threads
from checkers_env import Board, Games
from checkers_experiments.benchmark import load_suite
from checkers_experiments.cli.main import main
from checkers_experiments.evaluation import play_match
from tests.experiments.training.tiny import flags, rows

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize("name", ["transformer", "material_loss", "selfplay_ppo", "mcts"])
def test_each_is_under_a_hundred_lines(name):
    assert len((EXAMPLES / f"{name}.py").read_text().splitlines()) < 100


@pytest.mark.parametrize(
    "variant", ["american", pytest.param("international", marks=pytest.mark.slow)]
)
def test_the_transformer_trains_and_plays(variant, tmp_path, capsys):
    network = f"{EXAMPLES}/transformer.py"
    own = ["--network.options.width", "8", "--network.options.layers", "1"]
    small = flags(steps=256, variant=variant, learner__search__simulations=2, network__name=network)
    assert main(["train", "quick", *own, "--run-dir", str(tmp_path), *small]) == 0
    capsys.readouterr()
    agent = f"{tmp_path}:network={network},sims=2"
    assert main(["match", agent, "random", "--pairs", "1", "--max-plies", "6", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["games"] == 2


def test_the_auxiliary_loss_is_learned(tmp_path):
    own = dict.fromkeys(["network__name", "learner__name"], f"{EXAMPLES}/material_loss.py")
    late = flags(
        steps=256 * 30, learner__search__simulations=2, starts__random_plies="20,60", **own
    )
    assert main(["train", "quick", "--run-dir", str(tmp_path), *late]) == 0
    losses = [row["losses/material"] for row in rows(tmp_path)]
    assert np.mean(losses[-3:]) < losses[0] / 2


def test_the_ablation_has_three_seeds_and_differs_only_in_the_loss(tmp_path, capsys):
    suite = EXAMPLES / "material_loss.toml"
    assert len(load_suite(suite).seeds) == 3
    assert main(["benchmark", str(suite), "--dry-run", "--out", str(tmp_path / "out")]) == 0
    printed = capsys.readouterr().out
    assert "learner.material_weight" in printed
    assert "learner.value_weight" not in printed


@pytest.mark.slow
def test_the_ppo_script_learns():
    with torch_threads(1):
        assert runpy.run_path(f"{EXAMPLES}/selfplay_ppo.py")["main"](150_000, "american6") > 0.75


def test_the_search_finds_a_shot_and_beats_a_bot():
    agent = load_agent(f"{EXAMPLES}/mcts.py:sims=200")
    board = Board.from_fen("W:W27,28,31,32:B11,19,20")
    assert agent.choose_actions(Games.from_boards([board])).tolist() == [board.actions("27-24")[0]]
    assert play_match(f"{EXAMPLES}/mcts.py:sims=4", "greedy", pairs=2).score == 1
