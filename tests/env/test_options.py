import pytest

from checkers_env.options import unknown_key

KEYS = ("seed", "network.width", "network.body", "optimizer.learning_rate", "starts.random_plies")
KEYS += ("learner.batch_size", "search.simulations", "monitor.pairs", "final.pairs")


@pytest.mark.parametrize(
    ("key", "hint"),
    [
        ("SEDE", "did you mean 'seed'?"),
        ("width", "did you mean 'network.width'?"),
        ("learner.lr", "did you mean 'optimizer.learning_rate'?"),
        ("batch", "did you mean 'learner.batch_size'?"),
        ("sims", "did you mean 'search.simulations'?"),
        ("plies", "did you mean 'starts.random_plies'?"),
        ("pair", "did you mean 'monitor.pairs' or 'final.pairs'?"),
        ("final.pair", "did you mean 'final.pairs'?"),
        ("network.foo", "see the help"),
    ],
)
def test_an_unknown_key_gets_a_suggestion(key, hint):
    assert unknown_key("key", key, KEYS, "see the help") == f"unknown key {key!r}; {hint}"


def test_a_key_that_is_like_none_gets_no_full_list():
    message = unknown_key("option", "zzz", KEYS)
    assert sum(key in message for key in KEYS) == 3
    assert unknown_key("option", "zzz", []).endswith("there are no options to set")
