"""Which of a run's settings the others leave with no effect."""

from collections.abc import Collection, Mapping
from typing import Any

from checkers_agents.learners.configs import LEARNER_CONFIGS
from checkers_agents.search.config import KEYS_OF_THE_RULES

_SEARCH = "learner.search."
_GUMBEL = ("candidates", "value_scale")
_IN_PUCTS_TREE = ("exploration", "exploration_base", "fpu_reduction")
_PUCT = (*_IN_PUCTS_TREE, "dirichlet_alpha", "dirichlet_share")
_IN_A_TREE = (*_GUMBEL, *_IN_PUCTS_TREE, "lean", "rescale_values", *KEYS_OF_THE_RULES)
_FOR_PLAYING = ("starts.", "opponents.", "learner.games", "learner.max_steps")
_EXTRA_HEADS = ("network.action_values", "network.dynamics_blocks", "network.wdl")

# In each table: the keys that turn a part on, of which one will do, and that part's other keys.
_PARTS = (
    ("", ("init",), ("transfer",)),
    ("network.", ("exposure",), ("exchanges",)),
    ("starts.", ("endgame_share",), ("endgame_pieces", "decisive_endgames")),
    ("opponents.", ("past_share",), ("past_size", "past_interval", "past_sims")),
    ("opponents.", ("agents", "past_share"), ("sampling",)),
    ("monitor.", ("checks",), ("opponents", "pairs", "sims", "exam_positions", "exam_pieces")),
    ("monitor.", ("checks",), ("rating_pairs",)),
    ("monitor.", ("opponents",), ("pairs",)),
    ("monitor.", ("opponents", "rating_pairs", "exam_positions"), ("sims",)),
    ("monitor.", ("exam_positions",), ("exam_pieces",)),
    ("monitor.", ("final_pairs",), ("final_sims",)),
    (_SEARCH, ("simulations",), _IN_A_TREE),
    (_SEARCH, ("dirichlet_share",), ("dirichlet_alpha",)),
)


def refuse_idle(settings: Mapping[str, Any], given: Collection[str]) -> None:
    """ValueError names each of the `given` keys that would have no effect in these flat settings.

    Whoever turns a part off, as `monitor.checks = 0` does, may leave its other keys in place.
    """
    reasons = switched_off(settings, given) | ruled_out(settings)
    if faults := [f"{key} has no effect {why}" for key, why in reasons.items() if key in given]:
        raise ValueError("; ".join(faults))


def unused_keys(settings: Mapping[str, Any]) -> Collection[str]:
    """The keys that the chosen learner, search rule and sampling ignore, whatever their values."""
    return ruled_out({**settings, **dict.fromkeys((*_EXTRA_HEADS, "learner.low_precision"), True)})


def switched_off(settings: Mapping[str, Any], exempt: Collection[str] = ()) -> dict[str, str]:
    """The keys of the parts that are off, with the reasons. `exempt` switches count as on."""
    reasons: dict[str, str] = {}
    for table, names, keys in _PARTS:
        switches = [table + name for name in names]
        if not any(switch in exempt or settings.get(switch, True) for switch in switches):
            asked = (table + key for key in keys if settings.get(table + key))
            reasons = dict.fromkeys(asked, f"without {' or '.join(switches)}") | reasons
    return reasons


def ruled_out(settings: Mapping[str, Any]) -> dict[str, str]:
    """The keys that another choice leaves unused, with the reasons."""
    learner, rule = str(settings["learner.name"]), settings.get(f"{_SEARCH}rule")
    unused = _PUCT if rule == "gumbel" else _GUMBEL if rule == "puct" else ()
    reasons = {_SEARCH + key: f"with {_SEARCH}rule = {rule}" for key in unused}
    if settings["opponents.sampling"] != "pfsp":
        reasons["opponents.pfsp_power"] = "without opponents.sampling = pfsp"
    if settings["starts.file"] and settings["starts.endgame_share"] == 1:
        reasons["starts.file"] = "with starts.endgame_share = 1"
    if settings.get("network.action_values") and learner in LEARNER_CONFIGS.keys() - {"klent"}:
        reasons["network.action_values"] = f"with {learner}, which does not train that head"
    if settings.get("network.dynamics_blocks") and learner in LEARNER_CONFIGS.keys() - {"muzero"}:
        reasons["network.dynamics_blocks"] = f"with {learner}, which learns no model"
    if learner == "muzero":
        why = "with muzero, which searches its learned model and not the real game"
        reasons |= {_SEARCH + key: why for key in KEYS_OF_THE_RULES}
        if settings.get("network.wdl"):
            reasons["network.wdl"] = "with muzero, which does not learn the probability of a draw"
    if settings["learner.low_precision"] and learner == "nnue":
        reasons["learner.low_precision"] = "with nnue, whose precision is fixed"
    if learner == "imitation":
        playing = (key for key in settings if key.startswith(_FOR_PLAYING))
        reasons |= dict.fromkeys(playing, "with imitation, which plays no games")
    if not settings["learner.low_precision"] and str(settings["device"]).startswith("cuda"):
        reasons["learner.low_precision"] = "on a GPU, which uses bf16 whenever it can"
    return reasons
