import pickle
import subprocess
import sys
import tracemalloc

import pytest

from checkers_agents.learners.configs import LEARNER_CONFIGS, AlphaZeroConfig
from checkers_agents.learners.registry import LEARNERS
from checkers_env import VARIANTS
from checkers_experiments.benchmark import load_suite
from checkers_experiments.training import load_config
from checkers_experiments.training.command_line import CommandLine
from checkers_experiments.training.presets import presets

CLEAN = 'extends = "quick"  # café\nsteps = 500\n\n[network]\nwidth = 32\n'


def written(tmp_path, text, name="run.toml"):
    (tmp_path / name).write_bytes(text if isinstance(text, bytes) else text.encode())
    return tmp_path / name


def test_every_rule_set_and_learner_has_a_preset():
    configs = [load_config(name) for name in presets()]
    assert {config.variant for config in configs} == set(VARIANTS)
    assert {config.learner.name for config in configs} == {
        "alphazero",
        "ppo",
        "dqn",
        "klent",
        "muzero",
        "nnue",
        "imitation",
    }


def test_the_configs_that_are_read_without_torch_are_the_learners_own():
    assert {name: learner.Config for name, learner in LEARNERS.items()} == LEARNER_CONFIGS


@pytest.mark.parametrize("preset", presets())
def test_a_pickle_keeps_a_config_and_which_of_its_keys_were_set(preset):
    config = load_config(preset)
    copy = pickle.loads(pickle.dumps(config))
    assert copy == config and copy.as_layer(only_set=True) == config.as_layer(only_set=True)


def test_another_process_unpickles_the_config_of_a_users_learner(tmp_path):
    mine = "from checkers_agents.learners import PPO\nclass Mine(PPO):\n"
    mine += "    class Config(PPO.Config):\n        bonus: float = 0\n"
    changes = {"learner.name": str(written(tmp_path, mine, "mine.py")), "learner.bonus": 2.5}
    script = "import pickle, sys; assert pickle.load(sys.stdin.buffer).learner.bonus == 2.5"
    sent = pickle.dumps(load_config("ppo").updated(changes))
    assert subprocess.run([sys.executable, "-c", script], input=sent).returncode == 0


def test_a_file_builds_on_a_preset_and_its_budget_replaces_that_one(tmp_path):
    config, quick = load_config(written(tmp_path, CLEAN)), load_config("quick")
    assert (config.steps, config.minutes, config.network.width) == (500, None, 32)
    assert (config.learner, config.network.blocks) == (quick.learner, quick.network.blocks)


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.upper(),
    ],
)
def test_a_file_reads_the_same_however_it_was_saved(saved, tmp_path):
    assert load_config(written(tmp_path, saved)) == load_config(written(tmp_path, CLEAN, "b.toml"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("minuts = 5", "did you mean 'minutes'"),
        (
            "[network]\nwidht = 5",
            "run.toml: unknown key 'network.widht'; did you mean 'network.width'",
        ),
        ("[learner.search]\nsimulation = 5", "did you mean 'learner.search.simulations'"),
        ("[learner]\nlearning_rate = 1", "did you mean 'optimizer.learning_rate'"),
        ("extend = 'ppo'", "did you mean 'extends'"),
        ("colour = 1", "unknown key 'colour'; `checkers train --help` lists the keys$"),
        ("[netwrok]\nwidth = 5", "did you mean 'network'"),
        ('[learner]\nname = "ppo"\nwindow = 5', "unknown key 'learner.window' for this learner"),
        ('[learner]\nname = "alpha"', "did you mean 'alphazero'"),
        ('[learner]\nname = ""', "unknown learner ''"),
        ('[learner]\nname = "absent.py"', "no learner file"),
        ('variant = "rusian"', "did you mean 'russian'"),
        ("minutes = -1", "minutes must be greater than 0, not -1"),
        ("minutes = nan", "minutes must be a finite number"),
        ("[starts]\nrandom_plies = [9, 2]", "random_plies"),
        ("network = 5", "network"),
        ("seed = 1\nSEED = 2", "seed is given twice"),
        ("format_version = 2", "format_version"),
        ('extends = "run.toml"', "is circular"),
        ('extends = "ppo."', r"run\.toml: extends: unknown preset 'ppo\.'; did you mean 'ppo'"),
        ("steps = " + "9" * 5000, "not valid TOML"),
        ('extends = "~$absent.toml"', "no config file at"),
        ('[learner]\nname = "a\\u0000.py"', "null character"),
        ("[optimizer]\nlearning_rate = 1e300", "learning_rate: .* too large"),
        ("steps = ", "not valid TOML"),
        ("a = " + "[" * 5000, "not valid TOML"),
        ("a." * 1500 + "a = 1", "nested more than"),
        ("#" * 200_000, "longer than"),
    ],
    ids=lambda text: text[:20],
)
def test_a_bad_file_is_refused_with_its_cause(text, cause, tmp_path):
    with pytest.raises((ValueError, OSError), match=cause):
        load_config(written(tmp_path, text))


LONG_KEY = ".".join(["a", '"b"', " 'c' "] * 2000)


@pytest.mark.parametrize(
    "read",
    [
        lambda folder: load_config(written(folder, f"{LONG_KEY} = 1")),
        lambda folder: load_config(written(folder, f'a = """x\\"""" # "\n{LONG_KEY} = 1')),
        lambda folder: load_suite(written(folder, f"[settings]\n{LONG_KEY} = 1")),
        lambda _: CommandLine([f"monitor.opponents=[]\n{LONG_KEY} = 1"]).changes(),
        lambda _: load_config("quick", {f"network.options.{LONG_KEY}": 1}),
    ],
    ids=["config", "after a string", "suite", "flag's value", "flag"],
)
def test_a_long_dotted_key_is_refused_in_little_memory(read, tmp_path):
    tracemalloc.start()
    try:
        with pytest.raises(ValueError, match=r"nested more than|as in TOML"):
            read(tmp_path)
        assert tracemalloc.get_traced_memory()[1] < 10**7
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("quote", ['"', "'", '"""\n', "'''\n"])
def test_dots_in_a_string_or_a_comment_are_no_key(quote, tmp_path):
    dots = "a." * 50
    text = f"init = {quote}{dots}{quote.strip()}  # {dots}"
    assert load_config(written(tmp_path, text)).init == dots


def test_names_and_choices_may_be_in_upper_case(tmp_path):
    text = """
        extends = "quick"
        variant = "german:ply_limit=50"
        device = "cpu"
        network.body = "conv"
        learner = { name = "alphazero", search.rule = "puct" }
    """
    config = load_config(written(tmp_path, text.upper()))
    assert config == load_config(written(tmp_path, text))
    assert (config.network.body, config.learner.search.rule) == ("conv", "puct")
    assert (
        config.learner.rollout == load_config("quick").learner.rollout != AlphaZeroConfig().rollout
    )


def test_a_learner_file_that_links_to_itself(tmp_path):
    (tmp_path / "loop.py").symlink_to("loop.py")
    with pytest.raises(FileNotFoundError, match="no learner file"):
        load_config("quick", {"learner.name": str(tmp_path / "loop.py")})


def test_a_misspelt_preset_gets_a_suggestion():
    with pytest.raises(ValueError, match="did you mean 'quick'"):
        load_config("quikc")


def test_a_file_named_in_a_config_may_lie_beside_it(tmp_path):
    starts = written(tmp_path, "W:W18:B6,14", "starts.txt")
    config = load_config(written(tmp_path, '[starts]\nfile = "starts.txt"'))
    assert config.starts.file == str(starts)


def test_an_opponent_may_lie_beside_it_but_never_hides_a_built_in_one(tmp_path):
    foe, _ = written(tmp_path, "", "foe.py"), written(tmp_path, "", "greedy")
    config = load_config(written(tmp_path, 'monitor.opponents = ["foe.py:depth=2", "greedy"]'))
    assert config.monitor.opponents == (f"{foe}:depth=2", "greedy")


@pytest.mark.parametrize(
    ("code", "error", "cause"),
    [("1 / 0", ZeroDivisionError, "by zero"), ("x = 1", ValueError, "one subclass of Learner")],
)
def test_a_bad_learner_file_is_refused_with_its_cause(code, error, cause, tmp_path):
    with pytest.raises(error, match=cause):
        load_config("quick", {"learner.name": str(written(tmp_path, code, "mine.py"))})


@pytest.mark.parametrize("key", ["init", "device", "starts.file", "monitor.opponents"])
def test_a_name_that_could_not_be_stored_is_refused(key):
    name = b"caf\xe9".decode(errors="surrogateescape")  # as a Latin-1 file name arrives
    with pytest.raises(ValueError, match=f"{key}: .* is not valid UTF-8"):
        load_config("quick", {key: [name] if key == "monitor.opponents" else name})


def learner_file(folder, name, base="alphazero", *keys):
    """A subclass of a built-in learner, or with no `base` one written from nothing."""
    lines = [
        "from checkers_agents.learners.base import Learner",
        "from checkers_agents.learners.registry import LEARNERS",
        f"Base = LEARNERS.get({base!r}, Learner)",
        "class Mine(Base):",
        "    def iterate(self, progress): pass",
        *(["    class Config(Base.Config):"] if keys else []),
        *(f"        {key}" for key in keys),
    ]
    return str(written(folder, "\n".join(lines), name))


def keys_of(config):
    return config.learner.model_dump(exclude={"name"})


@pytest.mark.parametrize(("preset", "base"), [("turkish", "alphazero"), ("ppo", "ppo")])
def test_a_subclass_keeps_the_presets_settings(preset, base, tmp_path):
    mine, expected = learner_file(tmp_path, "mine.py", base), keys_of(load_config(preset))
    file = written(tmp_path, f'extends = "{preset}"\nlearner.name = "mine.py"')
    assert keys_of(load_config(file)) == expected
    assert keys_of(load_config(preset, {"learner.name": mine})) == expected
    assert keys_of(load_config(preset).updated({"learner.name": mine})) == expected


def test_a_subclasss_own_defaults_outrank_only_what_was_set_for_another_learner(tmp_path):
    search = "Base.Config().search"
    own = f"search: type({search}) = {search}.model_copy(update={{'simulations': 99}})"
    learner_file(tmp_path, "a.py", "alphazero", "extra: int = 1", "value_weight: float = 3", own)
    file = written(tmp_path, 'extends = "quick"\nlearner.name = "a.py"')
    quick = keys_of(load_config("quick"))
    changed = {"extra": 1, "value_weight": 3, "search": quick["search"] | {"simulations": 99}}
    assert keys_of(load_config(file)) == quick | changed
    assert load_config(file, {"learner.value_weight": 5}).learner.value_weight == 5
    assert keys_of(load_config(file, {"learner.name": "alphazero"})) == quick


def test_from_one_users_file_to_another(tmp_path):
    learner_file(tmp_path, "a.py", "alphazero", "both: int = 1", "only_a: int = 1")
    other = learner_file(tmp_path, "b.py", "alphazero", "both: int = 1")
    own = 'learner = { name = "a.py", both = 2, only_a = 2, reuse = 7 }'
    file = written(tmp_path, f'extends = "quick"\n{own}')
    with pytest.raises(ValueError, match=r"unknown key 'learner\.only_a'"):
        load_config(file, {"learner.name": other})
    config = load_config(file).updated({"learner.name": other})
    assert keys_of(config) == keys_of(load_config("quick")) | {"both": 2, "reuse": 7}


def test_an_unrelated_learner_keeps_only_what_every_learner_has(tmp_path):
    mine = learner_file(tmp_path, "mine.py", None, "clip: float = 0.2")
    file = written(tmp_path, 'extends = "ppo"\nlearner = { games = 77, clip = 0.5 }')
    assert load_config(file, {"learner.name": mine}).learner.clip == 0.5  # as the user wrote
    learner = load_config(file).updated({"learner.name": mine}).learner
    assert (learner.games, learner.clip) == (77, 0.2)
    learner = load_config(file).updated({"learner.name": "alphazero"}).learner
    assert learner.games == 77
    assert (
        learner.trace_decay
        == AlphaZeroConfig().trace_decay
        != load_config(file).learner.trace_decay
    )


def test_a_networks_options_merge_key_by_key_in_their_own_case(tmp_path):
    net = written(tmp_path, "", "net.py")
    file = written(tmp_path, '[NETWORK]\nNAME = "net.py"\nOPTIONS = { N = 1, n = 2, Sub.K = [1] }')
    network = load_config(file, {"network.options.N": 3}).network
    assert (network.name, network.options) == (str(net), {"N": 3, "n": 2, "Sub": {"K": [1]}})
    assert load_config("quick").network.model_dump().keys().isdisjoint({"name", "options"})
