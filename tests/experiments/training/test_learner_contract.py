"""What every learner promises, a user's own included."""

from pathlib import Path

import pytest

from checkers_agents import load_agent
from checkers_agents.learners.registry import LEARNERS
from checkers_env import VARIANTS, Board, Games
from checkers_experiments.evaluation import play_match
from checkers_experiments.training import resume, train
from tests.experiments.training.tiny import rows, stop_after, tiny, weights
from tests.marks import slow_except

EXAMPLE = str(Path(__file__).parents[3] / "examples" / "reinforce.py")
SETTINGS = {
    "alphazero": ("quick", {}),
    "puct": ("quick", {"learner__search__rule": "puct", "network__wdl": False}),
    "game_results": ("plain", {"learner__batch_size": 64}),
    "ppo": ("ppo", {}),
    "klent": ("klent", {}),
    "klent_with_a_second_network": ("klent", {"network__action_values": False}),
    "dqn": ("dqn", {}),
    "muzero": ("muzero", {}),
    "from_a_file": ("quick", {"learner__name": EXAMPLE, "learner__games": 32}),
}


@pytest.fixture(params=SETTINGS)
def config(request):
    preset, own = SETTINGS[request.param]
    return lambda **changes: tiny(preset, **own | changes)


def test_the_contract_covers_every_learner():
    covered = {tiny(preset).learner.name for preset, _ in SETTINGS.values()}
    # The NNUE has no policy, and imitation plays no games. Each has a file of tests to itself.
    assert set(LEARNERS) - covered == {"nnue", "imitation"}


def test_the_seed_decides_the_weights(config, tmp_path):
    for name, seed in (("first", 1), ("again", 1), ("other", 2)):
        train(config(seed=seed), tmp_path / name)
    assert weights(tmp_path / "first") == weights(tmp_path / "again")
    assert weights(tmp_path / "first") != weights(tmp_path / "other")


def test_a_resume_is_exact(config, tmp_path):
    train(config(), tmp_path / "whole")
    assert not train(config(), tmp_path / "split", stop_after(3)).finished
    assert weights(tmp_path / "split") != weights(tmp_path / "whole")
    assert resume(tmp_path / "split", trust_code=True).finished
    assert weights(tmp_path / "split") == weights(tmp_path / "whole")


@pytest.mark.parametrize(
    "config", slow_except(SETTINGS, *SETTINGS.keys() - {"muzero"}), indirect=True
)
def test_the_loser_is_credited(config, tmp_path):
    """Black never makes the move that ends a game, yet must learn that it stands lost."""
    double_jump = "W:W18:B6,14"
    lost = "B:W21,22,23,25,26,27,30,31:B14"
    (tmp_path / "starts.txt").write_text(f"{lost}\n{double_jump}\n")
    starts = {"starts__file": str(tmp_path / "starts.txt"), "starts__random_plies": (0, 0)}
    run = train(config(steps=16_000, optimizer__learning_rate=0.01, **starts), tmp_path / "run")
    board = Board.from_fen(lost)
    assert len(board.legal_moves()) == 2
    assert load_agent(run.model).values(Games.from_boards([board]))[0] < -0.7


@pytest.mark.parametrize("config", slow_except(SETTINGS, "alphazero", "ppo"), indirect=True)
def test_a_small_game_is_really_learned(config, tmp_path):
    steps = 25_000 if config().learner.name == "alphazero" else 120_000
    sizes = {"network__width": 32, "learner__games": 64}
    run = train(
        config(variant="american6", steps=steps, optimizer__learning_rate=0.01, **sizes),
        tmp_path,
    )
    assert play_match(f"{run.model}:sims=0", "random", pairs=50).score > 0.75


@pytest.mark.parametrize("variant", [*VARIANTS, "american:ply_limit=none,repetition_limit=none"])
@pytest.mark.parametrize(
    "preset", slow_except(["quick", "ppo", "dqn", "klent", "muzero"], "quick", "dqn")
)
def test_every_rule_set_trains(preset, variant, tmp_path):
    late = {"starts__random_plies": (0, 120), "learner__max_steps": 12}  # games end both ways
    run = train(tiny(preset, variant=variant, steps=1024, **late), tmp_path)
    assert run.finished
    assert any(any(row) for row in weights(tmp_path)["policy.weight"])


def test_every_learner_counts_decisions_and_not_forced_hops(config, tmp_path):
    """Black chooses one of two moves, and White's forced capture then ends the game."""
    (tmp_path / "starts.txt").write_text("B:W21,23,25,26,27,30:B14")
    starts = {"starts__file": str(tmp_path / "starts.txt"), "starts__random_plies": (0, 0)}
    train(config(steps=256, **starts), tmp_path / "run")
    (row,) = rows(tmp_path / "run")
    assert (row["steps"], row["selfplay/steps_per_game"]) == (256, 1)


def test_a_checkpoint_plays_as_its_algorithm_does(config, tmp_path):
    run = train(config(steps=1, network__exposure=True, network__exchanges=True), tmp_path)
    options, *aids = {
        "alphazero": ("sims=64", "search with 64 simulations"),
        "muzero": ("sims=64,rule=gumbel", "search of a learned model with 64 simulations"),
    }.get(run.config.learner.name, ("sims=0",))
    agent = load_agent(tmp_path)
    assert agent.description.endswith(f":{options}")
    assert agent.aids == (*aids, "exposure input", "exchange input")
    assert load_agent(f"{tmp_path}:rule=puct").budget.simulations == 64
