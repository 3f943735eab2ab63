"""Tune a learner with Optuna, and stop the trials that fall behind.

    python examples/optuna_sweep.py ppo --trials 20 --minutes 1

The best trial's score is biased upwards by selection, so measure its settings again on new seeds.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import optuna

from checkers_experiments.training import load_config, train
from checkers_experiments.training.state import Counters

OPPONENT = "alphabeta:depth=1"
SCORE = f"eval/{OPPONENT}/score"


def objective(options: argparse.Namespace, trial: optuna.Trial) -> float:
    changes = {
        "optimizer.learning_rate": trial.suggest_float("learning_rate", 3e-4, 1e-2, log=True),
        "learner.batch_size": trial.suggest_categorical("batch_size", [256, 512, 1024]),
        "monitor.opponents": [OPPONENT],
    }
    budget = {"minutes": options.minutes} if options.minutes else {}
    scores: list[float] = []

    def report(_counters: Counters, _progress: float, metrics: dict[str, float]) -> bool:
        """Returning True stops the run."""
        if SCORE not in metrics:  # scores are logged only at periodic evaluations
            return False
        scores.append(metrics[SCORE])
        trial.report(scores[-1], step=len(scores))
        return trial.should_prune()

    config = load_config(options.config, changes | budget)
    if not train(config, options.out / f"trial-{trial.number}", report).finished:
        raise optuna.TrialPruned
    return scores[-1]


def main() -> optuna.Study:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("config", nargs="?", default="ppo", help="a preset or a config file")
    parser.add_argument("--trials", type=int, default=20)
    parser.add_argument(
        "--minutes", type=float, help="for each trial, in place of the config's budget"
    )
    parser.add_argument(
        "--out", type=Path, default=Path("runs", time.strftime("sweep-%Y%m%d-%H%M%S"))
    )
    options = parser.parse_args()
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=0),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=2, n_warmup_steps=2),
    )
    study.optimize(partial(objective, options), n_trials=options.trials)
    print(f"Best score {study.best_value:.3f}, with {study.best_params}")
    return study


if __name__ == "__main__":
    main()
