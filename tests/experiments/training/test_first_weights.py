import pytest
import torch

from checkers_agents.networks.checkpoint import load_network
from checkers_env import BatchEnv
from checkers_experiments.training import load_config, resume, train
from checkers_experiments.training.first_weights import initial_network
from tests.experiments.training.tiny import stop_after, tiny


def test_a_run_goes_on_from_pretrained_and_says_so(tmp_path):
    config = tiny(init="pretrained", steps=256, optimizer__learning_rate=1e-6)
    run = train(config, tmp_path)
    (start, history), (end, card) = load_network("pretrained"), load_network(run.model)
    assert run.config.network == end.config == start.config
    torch.testing.assert_close(end.state_dict(), start.state_dict(), atol=1e-4, rtol=0)
    assert not torch.equal(end.stem.weight, start.stem.weight)
    assert (card["steps"], card["started_from"]) == (256, history)


def test_a_resume_needs_the_first_weights_no_more_and_remembers_their_tables(tmp_path):
    tables = {"endgame_share": 0.01, "endgame_pieces": 3, "decisive_endgames": True}
    first = train(tiny(steps=256, starts=tables), tmp_path / "first")
    train(tiny(init=str(tmp_path / "first")), tmp_path / "second", stop_after(1))
    first.model.unlink()
    _, card = load_network(resume(tmp_path / "second").model)
    assert card["used_tables"]
    assert card["started_from"]["steps"] == 256


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"init": "greedy"}, "is not pretrained, champion, a run folder or"),
        ({"init": "absent.safetensors"}, "no file at absent.safetensors"),
        ({"init": "pretrained", "variant": "pool"}, "and turkish, and cannot play pool unless"),
    ],
)
def test_unusable_first_weights_are_refused(tmp_path, changes, cause):
    with pytest.raises((ValueError, OSError), match=cause):
        train(tiny(**changes), tmp_path)
    assert train(tiny(steps=1), tmp_path).finished


def test_an_nnue_may_be_given_patterns_which_begin_by_changing_nothing():
    def first_network(variant):
        settings = {"init": "champion", "variant": variant, "network.patterns": [3, 4]}
        return initial_network(load_config("nnue", settings))[0]

    grown, plain = first_network("german"), load_network("champion", variant="german")[0]
    observations = BatchEnv(50, "german", 0, random_plies=(0, 60)).reset().observation
    assert grown.config.patterns == (3, 4)
    assert torch.equal(grown.predict(observations)[1], plain.predict(observations)[1])
    with pytest.raises(ValueError, match=r"network\.patterns .* have \(4, 4\)"):
        first_network("international")
