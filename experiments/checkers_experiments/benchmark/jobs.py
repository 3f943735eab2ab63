"""What workers do for a suite: train and measure a run, or play two runs against each other."""

import platform
from pathlib import Path
from typing import Any

from filelock import FileLock

from checkers_agents import load_agent
from checkers_agents.hardware import choose_hardware, torch_threads
from checkers_agents.networks.agent import NetworkAgent
from checkers_agents.networks.checkpoint import load_network
from checkers_env import Board
from checkers_env.saving import discard_drafts
from checkers_experiments.benchmark.folder import MARKER, RESULT
from checkers_experiments.benchmark.plan import Run
from checkers_experiments.benchmark.suite import Measures
from checkers_experiments.checkpoints import kept_checkpoints
from checkers_experiments.cluster.cache import load_result, save_result
from checkers_experiments.evaluation import MatchResult, play_match, standard_openings
from checkers_experiments.evaluation.match import play_matches
from checkers_experiments.exam import take_exam
from checkers_experiments.machine import processor_name
from checkers_experiments.training import resume, train
from checkers_experiments.training.config import flatten, parse_config
from checkers_experiments.training.run_folder import RunFolder

SPENDING = ("seconds", "steps", "evaluations")


def complete_run(out: Path, run: Run, measures: Measures, question: Any) -> dict[str, Any]:
    """Do whatever is left of a run. Its result is stored as the answer to `question`."""
    if not (out / MARKER).exists():
        raise FileNotFoundError(f"{platform.node()} does not see {out}, which workers must share")
    folder = RunFolder(out / run.folder)
    folder.path.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.path / ".job.lock"):  # a worker that was given up may still be here
        if result := load_result(folder.path / RESULT, question):
            return result
        discard_drafts(folder.path)
        if folder.state.exists():
            settings = flatten(run.settings)
            named: dict[str, Any] = {
                key: settings[key] for key in ("learner.name", "network.name") if key in settings
            }
            trained = resume(folder.path, named)
        else:
            trained = train(parse_config(run.settings), folder.path)
        if not trained.finished:
            raise KeyboardInterrupt  # the run has heard a Ctrl-C, and saved itself
        with torch_threads(run.settings["threads"]):
            result = _measure(folder, run, measures)
        save_result(folder.path / RESULT, question, result)
        return result


def play_head_to_head(a: Path, b: Path, measures: Measures, seed: int) -> list[dict[str, Any]]:
    """A match for each number of simulations, from the side of the model `a`."""
    records = []
    with torch_threads(1):
        for sims in measures.sims:
            players = NetworkAgent.load(a, sims), NetworkAgent.load(b, sims)
            match = play_match(*players, pairs=measures.head_to_head_pairs, seed=seed)
            records.append({"sims": sims} | _tally(match))
    return records


def _measure(folder: RunFolder, run: Run, measures: Measures) -> dict[str, Any]:
    """The run's seed chooses the openings, so that their luck is part of the spread over seeds."""
    hardware = choose_hardware(run.settings["device"], run.settings["threads"])
    curve, openings = [], standard_openings(run.variant, measures.curve_pairs, run.seed)
    for path in kept_checkpoints(folder.path).values():
        network, spent = load_network(path)
        agent = NetworkAgent(network, measures.sims[0], hardware=hardware)
        panel = _play_panel(agent, measures, openings, run.seed)
        curve.append({name: spent[name] for name in SPENDING} | {"panel": panel})

    final, openings = [], standard_openings(run.variant, measures.pairs, run.seed)
    network, spent = load_network(folder.model)
    for sims in measures.sims:
        agent = NetworkAgent(network, sims, hardware=hardware)
        panel, exam = _play_panel(agent, measures, openings, run.seed), {}
        if measures.exam_positions:
            marks = take_exam(agent, positions=measures.exam_positions, pieces=measures.exam_pieces)
            exam = marks.metrics()
        final.append({"sims": sims, "panel": panel, "exam": exam})
    machine = f"{processor_name()}, device {hardware.network.type}"
    spending = {name: spent[name] for name in SPENDING}
    return spending | {"machine": machine, "final": final, "curve": curve}


def _play_panel(
    agent: NetworkAgent, measures: Measures, openings: list[Board], seed: int
) -> list[dict[str, Any]]:
    matches = [(agent, load_agent(name, seed + 1), openings) for name in measures.opponents]
    return [_tally(match) for match in play_matches(matches, seed)]


def _tally(match: MatchResult) -> dict[str, Any]:
    return {name: getattr(match, name) for name in ("wins", "draws", "losses", "score")}
