"""A user's module under every learner, and users' changes to a learner."""

import pickle
from pathlib import Path

import pytest
import torch

from checkers_agents import load_agent, load_network
from checkers_agents.networks.network import NetworkConfig, make_network
from checkers_agents.networks.tracing import trace
from checkers_agents.runtime.hardware import choose_hardware
from checkers_env import VARIANTS, Board
from checkers_experiments.analysis import Analyst
from checkers_experiments.cli.main import main
from checkers_experiments.play.roster import Roster
from checkers_experiments.training import resume, train
from checkers_experiments.training.first_weights import new_network
from tests.experiments.training.tiny import AWKWARD, flags, rows, stop_after, tiny, weights
from tests.marks import slow_except

LEARNERS = {
    "quick": {"learner__search__simulations": 2},
    "ppo": {"opponents__past_share": 0.5, "opponents__past_interval": 2},
    "dqn": {},
    "klent": {},
}
CLASSES = {"quick": "AlphaZero", "ppo": "PPO", "dqn": "DQN", "klent": "KLENT"}
CHECKS = {"monitor__checks": 2, "monitor__pairs": 1, "monitor__opponents": ["random"]}
TRANSFORMER = str(Path(__file__).parents[3] / "examples" / "transformer.py")


def awkward(preset="quick", **changes):
    own = {"network__name": AWKWARD, "optimizer__muon": True, "steps": 1024}
    return tiny(preset, **LEARNERS[preset] | own | changes)


def written(folder, source, name="mine.py"):
    (folder / name).write_text(f"import torch\nfrom checkers_agents.learners import *\n{source}")
    return str(folder / name)


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("own")
    train(awkward(network__options={"channels": 3}), folder)
    return folder


@pytest.mark.parametrize("preset", LEARNERS)
def test_it_learns_in_training_mode_and_resumes_exactly_with_checks(preset, tmp_path):
    train(awkward(preset), tmp_path / "whole")
    torch.manual_seed(1)
    before = torch.get_rng_state()
    train(awkward(preset, **CHECKS), tmp_path / "split", stop_after(2))
    resume(tmp_path / "split", trust_code=True)
    assert torch.equal(torch.get_rng_state(), before)
    learned = weights(tmp_path / "whole", AWKWARD)
    assert weights(tmp_path / "split", AWKWARD) == learned
    first = new_network(awkward(preset)).module.state_dict()
    kept = {name for name, tensor in first.items() if tensor.tolist() == learned[name]}
    assert kept == {"mask", "frozen.weight", "frozen.bias", "spare.weight", "spare.bias"}
    assert learned["norm.num_batches_tracked"] == {"quick": 12}.get(preset, 8)  # gradient steps


@pytest.mark.parametrize("variant", slow_except(VARIANTS, "international", "turkish", "italian"))
@pytest.mark.parametrize("preset", LEARNERS)
def test_it_trains_in_every_rule_set(preset, variant, tmp_path):
    late = {"starts__random_plies": (0, 120), "learner__max_steps": 6}
    train(awkward(preset, variant=variant, steps=256, **late), tmp_path)
    board = Board(variant)
    assert load_agent(f"{tmp_path}:network={AWKWARD},sims=2").choose(board) in board.legal_moves()


@pytest.mark.parametrize(
    ("file", "hidden"),
    [
        (AWKWARD, {"narrow.weight", "wide.weight", "tied.weight"}),
        (
            TRANSFORMER,
            {
                f"encoder.layers.{layer}.{name}weight"
                for layer in (0, 1)
                for name in ("self_attn.in_proj_", "self_attn.out_proj.", "linear1.", "linear2.")
            },
        ),
    ],
)
def test_muon_takes_the_hidden_matrices_whatever_their_names(file, hidden):
    network = make_network(VARIANTS["american"], NetworkConfig(name=file))
    names = {weight: name for name, weight in network.module.named_parameters()}
    assert {names[weight] for weight in trace(network, choose_hardware()).hidden_weights} == hidden


def test_its_checkpoint_runs_no_code_unless_the_file_is_named(run, tmp_path, capsys):
    assert main(["match", str(run), "random"]) == 2
    advice = f"name that file, as in {run / 'model.safetensors'}:network=awkward_network.py"
    assert advice in capsys.readouterr().err
    assert main(["train", "--resume", str(run)]) == 2
    assert "--trust-code" in capsys.readouterr().err
    with pytest.raises(ValueError, match="never runs code that you did not name"):
        train(tiny(init=str(run)), tmp_path)
    with pytest.raises(ValueError, match="holds a built-in network"):
        load_network("pretrained", AWKWARD)
    with pytest.raises(ValueError, match=r"make_network in .*\.py: unknown option 'channels'"):
        load_network(run, written(tmp_path, "def make_network(rules): pass"))


def test_its_checkpoint_serves_analysis_the_page_and_a_new_run(run, tmp_path):
    (tmp_path / "Net.py").write_text(Path(AWKWARD).read_text())
    name = f"{run}:network={tmp_path / 'Net.py'}"
    assert len(Analyst(name, sims=8, tables=0).position(Board()).moves) == 7
    (entry,) = Roster([name]).named
    assert entry.analysis == "mcts" and len(entry.levels) > 1
    agent = load_agent(name)
    assert agent.aids == ("search with 64 simulations",)
    for copy in (load_agent(agent.description), pickle.loads(pickle.dumps(agent))):
        assert copy.choose(Board()) == agent.choose(Board())
    further = train(awkward("ppo", init=str(run), steps=1), tmp_path / "further")
    assert further.config.network.options == {"channels": 3}


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        ("out[:, :64], out[:, 0].tanh()", "logits must have the shape (3, 128), not (3, 64)"),
        ("out, out[:, :1].tanh()", "values must have the shape (3,), not (3, 1)"),
        ("out, out[:, :1].tanh().squeeze()", "values must have the shape (1,), not ()"),
        ("out", "must return (logits, values)"),
        ("out, out[:, 0] + 9", "from -1 to 1"),
        ("out, out[:, 0].tanh(), out", "extras must be a dict"),
        ("out.detach(), out[:, 0].tanh().detach()", "nothing to train"),
        ("out, out[:, 0].tanh(), {'value_logits': out[:, :1]}", "must be (N, 3)"),
        ("out, out[:, 0].tanh(), {'value_logits': out[:, 1:4]}", "chance of a win less"),
    ],
)
def test_a_wrong_shape_is_refused_before_any_budget_is_spent(answer, cause, tmp_path, capsys):
    source = f"""
class Net(torch.nn.Linear):
    def forward(self, observations):
        out = super().forward(observations.flatten(1))
        return {answer}

def make_network(rules):
    return Net(512, 128)
"""
    own = flags(network__name=written(tmp_path, source))
    assert main(["train", f"--run-dir={tmp_path}/run", *own]) == 2
    printed = capsys.readouterr().err
    assert cause in printed and "Traceback" not in printed
    assert not (tmp_path / "run/state.safetensors").exists()


@pytest.mark.parametrize("preset", LEARNERS)
def test_a_subclass_that_only_looks_ends_with_the_baselines_weights(preset, tmp_path):
    source = f"""
class Mine({CLASSES[preset]}):
    def loss(self, batch, output):
        with torch.no_grad():
            assert output.logits.shape == batch.action_mask.shape == (len(batch), 128)
            assert batch.action_mask.gather(1, batch.action[:, None]).all()
            self.log("entropy", output.policy.entropy().mean())
        self.log("pieces", batch.observation[..., :4].sum() / len(batch))
        return super().loss(batch, output)
"""
    train(tiny(preset), tmp_path / "baseline")
    train(tiny(preset, learner__name=written(tmp_path, source)), tmp_path / "mine")
    assert weights(tmp_path / "mine") == weights(tmp_path / "baseline")
    assert 20 < rows(tmp_path / "mine")[0]["charts/pieces"] <= 24


@pytest.mark.parametrize("preset", LEARNERS)
def test_a_subclass_adds_a_target_a_term_and_state_and_resumes_exactly(preset, tmp_path):
    source = f"""
class Mine({CLASSES[preset]}):
    def __init__(self, config, setup):
        super().__init__(config, setup)
        self.calls = torch.zeros(())

    def targets(self, trajectory):
        return super().targets(trajectory) | {{"men": trajectory.observation[..., 0].sum((2, 3))}}

    def loss(self, batch, output):
        assert torch.equal(batch.men, batch.observation[..., 0].sum((1, 2)))
        self.calls += 1
        error = (output.logits[:, 81] - batch.men).square().mean()
        return super().loss(batch, output) | {{"men": error / self.calls}}

    def state_dict(self):
        return super().state_dict() | {{"calls": self.calls}}
"""
    config = tiny(preset, learner__name=written(tmp_path, source))
    train(tiny(preset), tmp_path / "baseline")
    train(config, tmp_path / "whole")
    train(config, tmp_path / "split", stop_after(3))
    resume(tmp_path / "split", trust_code=True)
    assert (
        weights(tmp_path / "split") == weights(tmp_path / "whole") != weights(tmp_path / "baseline")
    )
    assert rows(tmp_path / "whole")[0]["losses/men"] > 0


@pytest.mark.parametrize(
    ("setting_up", "term", "cause"),
    [
        ("self.network = torch.nn.Linear(1, 1)", "0", "cannot replace its network"),
        ("self.heads = [torch.nn.Linear(1, 1)]", "self.heads[0].bias.sum()", "no optimizer holds"),
        ("self.network.value = torch.nn.Linear(16, 3)", "0", "no optimizer holds"),
        ("self.optimizer = None", "0", "cannot replace its optimizer"),
        ("pass", "batch.value_target.mean()", "losses/mine has no gradient"),
        ("pass", "batch.with_columns({'observation': batch.observation})", "cannot be set"),
        ("self.targets = lambda trajectory: {}", "0", "columns that the base class returns"),
        ("self._act = lambda batch: {'reward': batch.to_play}", "0", "`act` must return 'action'"),
        ("pass", "output.values", "losses/mine must be a scalar"),
        ("pass", "batch.value_targt", "did you mean 'value_target'"),
    ],
)
def test_what_would_silently_not_train_is_refused(setting_up, term, cause, tmp_path):
    source = f"""
class Mine(AlphaZero):
    def __init__(self, config, setup):
        super().__init__(config, setup)
        {setting_up}

    def loss(self, batch, output):
        return super().loss(batch, output) | {{"mine": {term}}}
"""
    with pytest.raises((ValueError, AttributeError), match=cause):
        train(tiny(learner__name=written(tmp_path, source)), tmp_path / "run")


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("class Mine(Learner): pass", "must define `collect` and `loss`, or `iterate`"),
        ("class One(PPO): pass\nclass Two(PPO): pass", "one subclass of Learner, not 2"),
    ],
)
def test_a_learner_that_cannot_work_is_refused(source, cause, tmp_path):
    with pytest.raises(ValueError, match=cause):
        tiny("ppo", learner__name=written(tmp_path, source))


def test_a_learner_is_loaded_again_after_an_edit_to_a_file_that_it_imports(tmp_path):
    source = "import sizes\nclass Mine(PPO):\n class Config(PPO.Config):\n  size: int = sizes.N"
    for size in (1, 2):
        written(tmp_path, f"N = {size}", "sizes.py")
        assert tiny("ppo", learner__name=written(tmp_path, source)).learner.size == size


def test_a_built_in_networks_key_is_refused_beside_a_file(tmp_path):
    assert "width" not in awkward().model_dump()["network"]
    for config in (
        lambda: awkward(network__width=32),
        lambda: awkward().updated({"network.wdl": 1}),
    ):
        with pytest.raises(ValueError, match=r"did you mean network\.options\.w"):
            config()


def test_an_edit_that_changes_a_saved_networks_answers_is_refused(run, tmp_path):
    source = Path(AWKWARD).read_text()
    assert load_network(run, written(tmp_path, f"# a comment\n{source}"))
    with pytest.raises(ValueError, match="gives different outputs than when they were saved"):
        load_network(run, written(tmp_path, source.replace(".tanh()[:, 0]", ".cos()[:, 0]")))


def test_a_learners_own_layers_and_optimizer_resume_exactly(tmp_path):
    source = """
class Mine(PPO):
    def __init__(self, config, setup):
        super().__init__(config, setup)
        self.critic = torch.nn.Linear(512, 1)
        self.adam = torch.optim.Adam(self.critic.parameters())

    def gradient_step(self, batch):
        guess = self.critic(batch.observation.flatten(1))[:, 0]
        self.adam.zero_grad()
        (guess - batch.value_target).square().mean().backward()
        self.adam.step()
        self.adam.param_groups[0]["lr"] *= 0.9
        batch.advantage = batch.value_target - guess.detach()
        super().gradient_step(batch)
"""
    config = tiny("ppo", learner__name=written(tmp_path, source))
    train(tiny("ppo"), tmp_path / "baseline")
    train(config, tmp_path / "whole")
    train(config, tmp_path / "split", stop_after(3))
    resume(tmp_path / "split", trust_code=True)
    whole = weights(tmp_path / "whole")
    assert weights(tmp_path / "split") == whole != weights(tmp_path / "baseline")


def test_state_that_a_resume_cannot_fill_is_refused(tmp_path):
    source = """
class Mine(PPO):
    def state_dict(self):
        return super().state_dict() | {"progress": torch.tensor(self.progress)}
"""
    train(tiny("ppo", learner__name=written(tmp_path, source)), tmp_path / "run", stop_after(2))
    with pytest.raises(ValueError, match="'progress' was not restored"):
        resume(tmp_path / "run", trust_code=True)


def test_terms_and_logs_keep_their_own_values_and_shaping_is_applied_once(tmp_path):
    source = """
class Mine(AlphaZero):
    def targets(self, trajectory):
        return super().targets(trajectory) | {"reward": trajectory.reward - 0.125}

    def update(self, trajectory):
        super().update(trajectory)
        self.log("reward", self.replay.trajectory().reward.median())
        self.log("nothing", torch.zeros(0).mean())
        self.gradient_step(trajectory.flatten())

    def loss(self, batch, output):
        return super().loss(batch, output) | {"entropy": 0.5}
"""
    train(tiny("plain", steps=768, learner__name=written(tmp_path, source)), tmp_path / "run")
    for row in rows(tmp_path / "run"):
        assert (row["losses/entropy"], row["charts/reward"]) == (0.5, -0.125)
        assert "charts/nothing" not in row
