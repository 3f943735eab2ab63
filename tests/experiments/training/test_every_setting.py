"""Every setting that a user gives takes effect, or is refused by name."""

import json
import shutil
from pathlib import Path
from typing import Literal, get_args, get_origin

import pytest

from checkers_agents import load_network
from checkers_agents.learners.ppo import PPOConfig
from checkers_agents.learners.registry import LEARNERS
from checkers_agents.networks.network import NetworkConfig
from checkers_agents.runtime.hardware import cpu_has
from checkers_env import Board
from checkers_experiments.benchmark import load_suite
from checkers_experiments.benchmark.plan import differing_settings, plan_runs
from checkers_experiments.dataset import write_dataset
from checkers_experiments.training import RunConfig, load_config, resume, train
from checkers_experiments.training.first_weights import initial_network
from checkers_experiments.training.keys import flatten
from tests.experiments.training.tiny import AWKWARD, TINY, rows, tiny, weights

PRESETS = [{"alphazero": "quick"}.get(name, name) for name in LEARNERS]
LOST = "B:W21,22,23,25,26,27,30,31:B14"
# These choose what runs, where and for how long, and other tests train with them.
NOT_WALKED = {
    *("format_version", "device", "threads", "minutes", "steps", "evaluations", "flops"),
    *("learner.name", "learner.data", "network.name", "network.options"),
    *("monitor.save_seconds", "monitor.final_pairs", "monitor.final_sims"),
}
VALUES = {
    "variant": "russian",
    "init": "pretrained",
    "network.patterns": (3, 4),
    "network.head_widths": (32, 16),
    "starts.random_plies": (1, 1),
    "starts.endgame_pieces": 4,
    "optimizer.warmup": 0.9,
    "optimizer.max_gradient_norm": 1e-3,
    "opponents.agents": ("random",),
    "opponents.agents_share": 0.25,
    "opponents.past_size": 1,
    "opponents.past_interval": 2,
    "monitor.opponents": ("greedy",),
    "monitor.exam_pieces": 4,
    "monitor.sims": 200,
    "learner.max_steps": 3,
    "learner.window": 1,
    "learner.test_rows": 5,
    "learner.clip": 1e-4,
    "learner.replay_positions": 10,
    "learner.search.candidates": 2,
    "learner.search.exploration_base": 1.0,
}
# With these, each key that is refused by itself has an effect.
PARTS = {
    "starts.": {"starts.endgame_share": 0.5, "starts.endgame_pieces": 3},
    "opponents.": {
        "opponents": {"past_share": 0.5, "past_interval": 1, "sampling": "pfsp"},
        "opponents.agents": ["greedy", "random"],
        "starts.random_plies": (40, 60),
    },
    "monitor.": {"monitor": {"checks": 1, "pairs": 2, "exam_positions": 4, "exam_pieces": 3}},
    "learner.search.": {"learner.search.rule": "puct"},
}


def fields(model, prefix=""):
    for name, field in type(model).model_fields.items():
        if hasattr(value := getattr(model, name), "model_dump"):
            yield from fields(value, f"{prefix}{name}.")
        elif prefix + name not in NOT_WALKED:
            yield prefix + name, field.annotation, value


def other_values(config, folder):
    """Each key with a value that it does not have."""
    (folder / "starts.txt").write_text(LOST)
    for key, kind, value in fields(config):
        if key == "starts.file":
            yield key, str(folder / "starts.txt")
        elif key in VALUES:
            yield key, VALUES[key]
        elif get_origin(kind) is Literal:
            yield key, next(choice for choice in get_args(kind) if choice != value)
        else:
            yield key, {bool: not value, int: 2 * value or 1, float: value / 2 or 0.5}[kind]


def outcome(config, folder):
    train(config, folder)
    figures = [
        {k: v for k, v in row.items() if k.startswith(("eval/", "exam/", "test/"))}
        for row in rows(folder)
    ]
    trained = weights(folder), figures
    shutil.rmtree(folder)
    return trained


def is_named(key, error):
    return key.rpartition(".")[2] in str(error)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preset", "part"), [*((name, "") for name in PRESETS), *(("quick", part) for part in PARTS)]
)
def test_each_key_changes_what_is_trained_or_is_refused(preset, part, tmp_path):
    sizes = {"steps": 1536, "learner.batch_size": 64, "starts.random_plies": (0, 60)}
    if preset == "nnue":
        sizes |= {"network.width": 64, "learner.nodes": 8}
    given = {k: v for k, v in TINY.items() if (preset, k) != ("nnue", "network.blocks")}
    if preset == "imitation":
        valued = {"move_values": True, "tables": 0}
        data = write_dataset("alphabeta:depth=1", tmp_path / "games.npz", 2000, **valued).path
        sizes = {"steps": 1536, "learner.batches": 4, "learner.data": str(data)}
        given = {k: v for k, v in given.items() if not k.endswith(("games", "rollout", "share"))}
    base = load_config(preset, given | sizes | flatten(PARTS.get(part, {})))
    usual, dropped = outcome(base, tmp_path / "run"), []
    for key, value in other_values(base, tmp_path):
        if not key.startswith(part):
            continue
        try:
            if outcome(base.updated({key: value}), tmp_path / "run") == usual:
                dropped.append(key)
        except ValueError as error:
            assert is_named(key, error), error
    needs_bf16 = preset not in ("quick", "nnue")  # the one has int8 too, and the other refuses
    is_idle = needs_bf16 and not cpu_has("avx512bf16")
    assert dropped == (["learner.low_precision"] if is_idle else [])


@pytest.mark.parametrize(
    ("preset", "beside"),
    [
        ("ppo", {"init": "pretrained"}),
        ("nnue", {"init": "champion"}),
        ("quick", {"network.name": AWKWARD}),
        ("quick", {"starts.file": "other.txt"}),
        ("ppo", {"learner.name": "dqn"}),
    ],
)
def test_each_key_of_a_file_outlasts_the_flags_or_is_refused(preset, beside, tmp_path):
    for key, value in other_values(load_config(preset), tmp_path):
        if key in beside or key == "variant":
            continue
        (tmp_path / "exp.toml").write_text(f'extends = "{preset}"\n"{key}" = {json.dumps(value)}')
        try:
            config = load_config(tmp_path / "exp.toml", beside)
            if key.startswith("network."):
                config = config.model_copy(update={"network": initial_network(config)[0].config})
        except ValueError as error:
            assert is_named(key, error), error
        else:
            assert flatten(config.model_dump()).get(key) == value, key


@pytest.mark.parametrize(
    ("preset", "settings", "cause"),
    [
        ("ppo", {"init": "pretrained", "network.width": 32}, "network.width = 32 .* have 256"),
        ("ppo", {"init": "pretrained", "network.body": "nnue"}, "network.body = nnue"),
        ("nnue", {"init": "champion", "network.patterns": [3, 4]}, "network.patterns"),
        ("quick", {"transfer": True}, "transfer has no effect without init"),
        ("quick", {"learner.search.exploration": 2}, "exploration has no effect with .*gumbel"),
        ("quick", {"learner.search": {"rule": "puct", "candidates": 4}}, "candidates has no"),
        ("ppo", {"network.action_values": True}, "action_values has no effect with ppo"),
        ("quick", {"network.dynamics_blocks": 1}, "dynamics_blocks has no effect with alphazero"),
        ("muzero", {"network.wdl": True}, "wdl has no effect with muzero"),
        ("muzero", {"learner.search.skip_forced": False}, "skip_forced has no effect with muzero"),
        ("ppo", {"opponents.past_size": 3}, "past_size has no effect without opponents.past_share"),
        ("nnue", {"starts.decisive_endgames": True}, "without starts.endgame_share"),
        ("quick", {"device": "cuda", "learner.low_precision": False}, "low_precision has no"),
    ],
)
def test_a_refusal_says_why(preset, settings, cause):
    with pytest.raises(ValueError, match=cause):
        load_config(preset, settings)


def test_a_part_that_is_turned_off_may_keep_its_keys():
    assert load_config("quick", {"monitor": {"checks": 0, "pairs": 3}}).monitor.checks == 0


def test_first_weights_decide_the_shape_in_each_rule_set():
    config = load_config("nnue", {"init": "champion"})
    assert config.network == load_network("champion")[0].config
    russian = load_network("champion", variant="russian")[0].config
    assert config.updated({"variant": "russian"}).network == russian != config.network
    assert config.updated({"init": None}).network == config.network
    grown = config.updated({"variant": "russian", "network.patterns": (3, 4)})
    assert grown.updated({"steps": 1}).network.patterns == (3, 4)


def test_a_config_that_is_built_by_hand_is_held_to_the_same(tmp_path):
    learner = PPOConfig(games=8, rollout=4, clip=0.3)
    small = {"steps": 1, "monitor": {"checks": 0}, "learner": learner}
    with pytest.raises(ValueError, match=r"network\.width"):
        train(RunConfig(init="pretrained", network=NetworkConfig(width=128), **small), tmp_path)
    with pytest.raises(ValueError, match="pfsp_power"):
        train(RunConfig(opponents={"pfsp_power": 3}, **small), tmp_path)
    run = train(RunConfig(init="pretrained", **small), tmp_path)
    assert (run.config.learner.clip, run.config.network.width, run.counters.steps) == (0.3, 256, 32)


def test_a_runs_own_config_starts_and_resumes_though_it_lists_every_key(tmp_path, tmp_path_factory):
    first = train(tiny(steps=1, learner__search__rule="puct"), tmp_path)
    stored = tmp_path / "config.toml"
    assert load_config(stored) == first.config
    assert resume(tmp_path, {"steps": 300}).finished
    with pytest.raises(ValueError, match=r"monitor\.pairs has no effect without monitor\.checks"):
        resume(tmp_path, {"monitor.pairs": 3})
    with pytest.raises(ValueError, match=r"network\.width = 16"):
        load_config(stored, {"init": "pretrained"})
    stored.write_text(stored.read_text().replace("candidates = 4", "candidates = 5"))
    assert load_config(stored).learner.search.candidates == 5  # as an earlier release allowed
    with pytest.raises(ValueError, match="candidates has no effect"):
        load_config(shutil.copy(stored, tmp_path_factory.mktemp("copy")))


def test_every_stored_config_starts_a_run_wherever_it_lies(tmp_path):
    stored = list(Path(__file__).parents[2].rglob("config.toml"))
    assert len(stored) >= 8
    for path in stored:
        assert load_config(shutil.copy(path, tmp_path)) == load_config(path)


SPY = """
from checkers_agents.learners import PPO
from checkers_env import Games
class Spy(PPO):
    def collect(self):
        games = Games(self.rules, self.env.records)
        fens = [games.board(row).fen() for row in range(len(games))]
        self.log("at_the_start", fens.count(self.config.fen))
        return super().collect()
    class Config(PPO.Config):
        fen: str
"""


def test_named_starts_replace_the_presets_unless_both_are_asked_for(tmp_path):
    (tmp_path / "starts.txt").write_text(fen := Board.from_fen(LOST).fen())
    (tmp_path / "spy.py").write_text(SPY)
    settings = {"steps": 1, "monitor.checks": 0, "starts.file": str(tmp_path / "starts.txt")}
    settings["learner"] = {"name": str(tmp_path / "spy.py"), "fen": fen, "games": 256, "rollout": 1}
    for name, more in (("only", {}), ("both", {"starts.endgame_share": 0.5})):
        train(load_config("ppo", settings | more), tmp_path / name)
    assert rows(tmp_path / "only")[0]["charts/at_the_start"] == 256
    assert 90 < rows(tmp_path / "both")[0]["charts/at_the_start"] < 166


def planned(folder, text):
    (folder / "suite.toml").write_text(f"steps = 1\nseeds = 1\n{text}")
    return plan_runs(load_suite(folder / "suite.toml"))


def test_each_rule_set_of_a_suite_keeps_its_own_champions_shape(tmp_path):
    text = (
        'variants = ["american", "russian"]\nalgorithms.a = {extends = "nnue", init = "champion"}'
    )
    runs = planned(tmp_path, text + '\nalgorithms.b.extends = "nnue"')
    for run in runs[::2]:
        champion = load_network("champion", variant=run.variant)[0]
        assert run.settings["network"] == champion.config.model_dump(mode="json")
    shown = [
        row["value"] for row in differing_settings(runs) if row["setting"].endswith("patterns")
    ]
    assert shown == ["[4, 4] in american; [] in russian", "[]"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('settings.init = "pretrained"\nsweep.network.width = [32, 512]', "network.width = 32"),
        ("sweep.learner.search.exploration = [1, 2]", "exploration has no effect"),
        ("settings.opponents.past_share = 0\nsweep.opponents.past_size = [1, 2]", "past_size"),
        ("settings.learner.games = 8\nsweep.learner.games = [1, 2]", "games is both set and swept"),
        ("algorithms.quick.network.width = 8\nsweep.network.width = [16]", "both set and swept"),
        ('settings.monitor.opponents = ["random"]', "evaluation.opponents instead"),
        (f'settings.network.width = 8\nalgorithms.quick.network.name = "{AWKWARD}"', "width"),
    ],
    ids=range(7),
)
def test_a_suite_refuses_what_it_would_drop(text, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        planned(tmp_path, f'algorithms.quick.extends = "quick"\n{text}')
