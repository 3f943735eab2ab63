"""What workers do for a suite: train and measure a run, or play two runs against each other."""

import platform
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from filelock import FileLock

from checkers_agents.learners.registry import agent_maker, find_learner, forget_learner_files
from checkers_agents.loading.agents import holding_weights
from checkers_agents.loading.players import as_player
from checkers_agents.networks.checkpoint import read_training
from checkers_agents.runtime.hardware import choose_hardware, torch_threads
from checkers_env import Agent, Board
from checkers_env.saving import discard_drafts
from checkers_env.variants import corrections
from checkers_experiments.benchmark.folder import MARKER, RESULT
from checkers_experiments.benchmark.inputs import RunInputs, recording_inputs, require_unchanged
from checkers_experiments.benchmark.plan import Run
from checkers_experiments.benchmark.suite import Measures
from checkers_experiments.checkpoints import kept_checkpoints
from checkers_experiments.cluster.cache import load_result, save_result
from checkers_experiments.cluster.snapshots import AgentSnapshot
from checkers_experiments.evaluation import MatchResult, evaluate, play_match, standard_openings
from checkers_experiments.evaluation.ladder import ladder_version
from checkers_experiments.evaluation.match import play_matches
from checkers_experiments.exam import take_exam
from checkers_experiments.fingerprints import digest
from checkers_experiments.machine import processor_name
from checkers_experiments.training import resume, train
from checkers_experiments.training.config import parse_config
from checkers_experiments.training.first_weights import new_network
from checkers_experiments.training.keys import flatten
from checkers_experiments.training.monitor import trained_agent
from checkers_experiments.training.run_folder import RunFolder

SPENDING = ("seconds", "steps", "evaluations", "training_flops")
# All that a result keeps of a checkpoint's card. Those of release 0.2 have no FLOPs or parameters.
CARD = (*SPENDING, "selfplay_flops", "learning_flops", "forward_flops", "parameters")


def complete_run(
    out: Path, run: Run, measures: Measures, panel: Sequence[AgentSnapshot], key: dict[str, Any]
) -> dict[str, Any]:
    """Train and measure a run, skipping what is already done.

    `key` holds everything that affects the measurements, apart from the model.
    """
    if not (out / MARKER).exists():
        raise FileNotFoundError(
            f"{platform.node()} does not see {out}; all workers need that folder on a shared file "
            "system"
        )
    folder = RunFolder(out / run.folder)
    folder.path.mkdir(parents=True, exist_ok=True)
    # A worker that was presumed lost may still be running.
    with FileLock(folder.path / ".job.lock"):
        if result := kept_result(out, run, key):
            return result
        discard_drafts(folder.path)
        if not is_trained(out, run):
            _require_players(run, measures)
            _train(folder, run)
        with torch_threads(run.settings["threads"]):
            result = _measure(folder, run, measures, panel)
        _require_same_player(out, run)
        save_result(folder.path / RESULT, _full_key(out, run, key), result)
        return result


def play_head_to_head(out: Path, a: Run, b: Run, measures: Measures) -> list[dict[str, Any]]:
    """A match for each number of simulations, from the side of `a`."""
    records = []
    with torch_threads(1):
        for sims in measures.sims:
            first, second = (_load(r, RunFolder(out / r.folder).model, sims)[0] for r in (a, b))
            match = play_match(first, second, pairs=measures.head_to_head_pairs, seed=a.seed)
            records.append({"sims": sims} | _tally(match))
    for run in (a, b):
        _require_same_player(out, run)
    return records


def is_trained(out: Path, run: Run) -> bool:
    """Only a finished run is ever measured."""
    folder = RunFolder(out / run.folder)
    return (folder.path / RESULT).is_file() and folder.model.is_file()


def kept_result(out: Path, run: Run, key: dict[str, Any]) -> dict[str, Any] | None:
    if not is_trained(out, run):
        return None
    return load_result(out / run.folder / RESULT, _full_key(out, run, key))


def _full_key(out: Path, run: Run, key: dict[str, Any]) -> dict[str, Any]:
    return key | {"model": model_digest(out, run)} | dict.fromkeys(corrections(run.variant), True)


def model_digest(out: Path, run: Run) -> str:
    return digest(RunFolder(out / run.folder).model.read_bytes())


def _require_players(run: Run, measures: Measures) -> None:
    """Check before training that a user's network can play with each of `sims`."""
    if run.settings["network"].get("name"):
        config = parse_config(run.settings)
        learner, network = find_learner(config.learner.name), new_network(config)
        for sims in measures.sims:
            learner.agent_for(network, sims=sims)


def _train(folder: RunFolder, run: Run) -> None:
    begun, settings = folder.state.exists(), flatten(run.settings)
    forget_learner_files()  # a learner's file may read its inputs as it is imported
    with recording_inputs(folder.path, run, begun) as observer:
        if begun:  # the suite names these files, and so trusts them
            keys = "learner.name", "network.name", "opponents.agents"
            trained = resume(folder.path, {key: settings.get(key) for key in keys}, observer)
        else:
            trained = train(parse_config(run.settings), folder.path, observer)
    if not trained.finished:
        raise KeyboardInterrupt  # the run received Ctrl-C and saved its state


def _load(run: Run, model: Path, sims: int, device: str = "cpu") -> tuple[Agent, dict[str, Any]]:
    """One of the run's checkpoints as a player, and the record of its training."""
    learner, network = run.settings["learner"]["name"], run.settings["network"].get("name")
    with holding_weights([model]):
        return trained_agent(model, sims, learner, network, device), read_training(model)


def _require_same_player(out: Path, run: Run) -> None:
    """Check that a user's network or `make_agent` file has not changed since training."""
    plays_by_file = agent_maker(find_learner(run.settings["learner"]["name"])) is None
    runs_code = plays_by_file or run.settings["network"].get("name")
    if runs_code and (record := RunInputs.read(out / run.folder)):
        code = {name: d for name, d in record.files.items() if name.endswith(".py")}
        require_unchanged(code, run)


def _measure(
    folder: RunFolder, run: Run, measures: Measures, panel: Sequence[AgentSnapshot]
) -> dict[str, Any]:
    """Measure a run. Its seed picks the openings, so the spread over seeds includes them."""
    device = str(choose_hardware(run.settings["device"]).network_device)
    ratings: dict[tuple[int, int], dict[str, Any]] = {}

    def rated(model: Path, card: dict[str, Any]) -> dict[str, Any]:
        """The last checkpoint holds the final weights, which are rated only once."""
        own = [(card["iterations"], sims) for sims in measures.sims if measures.rating]
        for key in own:
            if key not in ratings:
                ratings[key] = _rating(_load(run, model, key[1], device)[0], run, measures)
        return {"ratings": [{"sims": key[1]} | ratings[key] for key in own]}

    curve, openings = [], standard_openings(run.variant, measures.curve_pairs, run.seed)
    for path in kept_checkpoints(folder.path).values():
        agent, spent = _load(run, path, measures.sims[0], device)
        matches = _play_panel(agent, panel, openings, run.seed)
        curve.append(_spending(spent) | {"panel": matches} | rated(path, spent))

    final, openings = [], standard_openings(run.variant, measures.pairs, run.seed)
    for sims in measures.sims:
        agent, spent = _load(run, folder.model, sims, device)
        matches, exam = _play_panel(agent, panel, openings, run.seed), {}
        if measures.exam_positions:
            marks = take_exam(agent, positions=measures.exam_positions, pieces=measures.exam_pieces)
            exam = marks.metrics()
        final.append(
            {
                "sims": sims,
                "aids": list(as_player(agent).profile.aids),
                "panel": matches,
                "exam": exam,
            }
        )
    machine = f"{processor_name()}, device {device.partition(':')[0]}"
    measured = {"machine": machine, "final": final, "curve": curve}
    return _spending(spent) | measured | rated(folder.model, spent)


def _spending(card: dict[str, Any]) -> dict[str, Any]:
    return {name: card.get(name) for name in CARD}


def _rating(agent: Agent, run: Run, measures: Measures) -> dict[str, Any]:
    rated = evaluate(agent, run.variant, measures.rating_pairs, run.seed)
    ends = {"rating_low": rated.rating_low, "rating_high": rated.rating_high}
    return {"rating": rated.rating} | ends | {"ladder": ladder_version(rated.rules)}


def _play_panel(
    agent: Agent, panel: Sequence[AgentSnapshot], openings: list[Board], seed: int
) -> list[dict[str, Any]]:
    player = as_player(agent)
    matches = [(player, as_player(opponent.load(seed + 1)), openings) for opponent in panel]
    return [_tally(match) for match in play_matches(matches, seed)] if panel else []


def _tally(match: MatchResult) -> dict[str, Any]:
    return {name: getattr(match, name) for name in ("wins", "draws", "losses", "score")}
