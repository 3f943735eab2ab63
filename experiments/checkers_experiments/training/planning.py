"""The settings that a run begins with, and those that it goes on with after a stop."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from checkers_agents.players.spec import AgentSpec
from checkers_agents.runtime.paths import full_path
from checkers_env import read_openings
from checkers_experiments.fingerprints import changed_files, digest, fingerprint
from checkers_experiments.training.budgets import BUDGETS
from checkers_experiments.training.config import RunConfig, parse_config, resolve
from checkers_experiments.training.idle import refuse_idle
from checkers_experiments.training.keys import differing_keys, flatten, is_same
from checkers_experiments.training.layers import SHAPE_KEYS, learner_name, merge
from checkers_experiments.training.presets import (
    code_files,
    load_config,
    presets,
    read_layers,
    read_settings,
    with_full_paths,
)
from checkers_experiments.training.run_folder import RunFolder
from checkers_experiments.training.state import Origin, Snapshot

# Without a lower rate, the resume of a run that has diverged would only diverge again.
_MAY_CHANGE = (*BUDGETS, "device", "threads", "monitor", "optimizer.learning_rate")


@dataclass(frozen=True)
class Plan:
    config: RunConfig
    origin: Origin
    resumes: bool = False
    changes: tuple[str, ...] = ()  # from the saved settings, in words


def plan_new_run(source: RunConfig | str | Path, changes: Mapping[str, Any] | None = None) -> Plan:
    if isinstance(source, RunConfig):
        config, stated = _checked(source), None
    else:
        config, stated = load_config(source, changes), _stated(read_layers(source))
    weights = fingerprint(AgentSpec.parse(name).checkpoint for name in config.opponents.agents)
    return Plan(config, Origin(source=stated, starts=_starts_digest(config), opponents=weights))


def plan_resume(
    folder: RunFolder,
    snapshot: Snapshot,
    changes: Mapping[str, Any],
    source: str | Path | None = None,
    trust_code: bool = False,
) -> Plan:
    """The saved settings, under the edits to config.toml, those to `source`, and `changes`.

    The folder may be a stranger's, so nothing checks its settings until their code is trusted.
    """
    origin, changes = snapshot.origin, _in_full(changes)
    saved, stated = _in_full(snapshot.settings), origin.source
    wanted = _with_own_edits(folder, snapshot)
    layers = read_layers(source) if source else {}
    if source and full_path(source) != full_path(folder.config):
        stated = _stated(layers)
        asked = flatten(parse_config(merge(*layers.values(), changes)).model_dump(mode="json"))
        wanted = _with_keys_from(_edited_keys(origin.source, stated, asked), asked, wanted)

    if (learner := learner_name(wanted, changes)) != learner_name(saved):
        raise _refusal(folder, [_change("learner.name", learner_name(saved), learner)])
    named = set().union(*map(code_files, [changes, *layers.values()]))
    if not trust_code and (unnamed := code_files(wanted | changes) - named):
        raise ValueError(
            f"resuming {folder.path} would run {' and '.join(sorted(map(str, unnamed)))}. If you "
            "trust that code, name the file again or add --trust-code (in Python, trust_code=True)"
        )

    if _is_gone_init((wanted | changes).get("init"), saved.get("init")):
        changes["init"] = saved["init"]
    config = parse_config(merge(wanted, changes))
    before, after = (
        flatten(c.model_dump(mode="json")) for c in (parse_config(merge(saved)), config)
    )
    changed = {
        key: _change(key, before.get(key), after.get(key)) for key in differing_keys(before, after)
    }
    if fixed := [key for key in changed if {key, key.partition(".")[0]}.isdisjoint(_MAY_CHANGE)]:
        raise _refusal(folder, [changed[key] for key in fixed])
    if config.flops and snapshot.counters.training_flops is None:
        raise ValueError(
            f"{folder.path} began before FLOPs were counted, so it cannot have a budget in flops"
        )
    defaults = RunConfig().as_layer()
    refuse_idle(after, {key for key in changed if not is_same(after[key], defaults.get(key))})
    starts = _starts_digest(config)
    if origin.starts not in (None, starts):
        raise ValueError(
            f"a resume cannot change starts.file, and the positions in {config.starts.file} have "
            f"changed. Restore the file, or start a new run with --init {folder.path}"
        )
    for file in changed_files(origin.opponents):
        exists = Path(file).is_file()
        fault = "has changed since the run began" if exists else "is missing"
        raise ValueError(
            f"a resume cannot change opponents.agents, and {file} {fault}. Restore the file, or "
            f"start a new run with --init {folder.path}"
        )
    now = {"source": stated, "starts": starts, "replaced_config": folder.config_digest()}
    origin = origin.model_copy(update=now)
    return Plan(config, origin, True, tuple(f"Changing {change}" for change in changed.values()))


def _checked(config: RunConfig) -> RunConfig:
    """`resolve` sets `format_version`. Without it, the config was built by hand and is resolved."""
    given = _in_full(config.as_layer(only_set=True))
    learner = {key: value for key, value in config.as_layer().items() if key.startswith("learner.")}
    layer = learner | given
    return parse_config(merge(layer)) if "format_version" in given else resolve([layer], given)


def _in_full(settings: Mapping[str, Any]) -> dict[str, Any]:
    return with_full_paths(flatten(settings), Path())


def _with_own_edits(folder: RunFolder, snapshot: Snapshot) -> dict[str, Any]:
    """The saved settings as the run's config.toml has them now."""
    saved = flatten(snapshot.settings)
    if folder.config_digest() in (None, snapshot.origin.replaced_config):
        return _in_full(saved)
    written = read_settings(folder.config)
    edited = differing_keys(saved, written)
    return _in_full(_with_keys_from(edited, with_full_paths(written, folder.path), saved))


def _stated(layers: dict[Path, dict[str, Any]]) -> dict[str, Any]:
    """A preset goes by its name, since a later release may change it and that is no edit."""
    stated: dict[str, Any] = {}
    for path, values in layers.items():
        stated |= {"extends": path.stem} if path in presets().values() else values
    return stated


def _edited_keys(
    then: dict[str, Any] | None, now: dict[str, Any], asked: dict[str, Any]
) -> list[str]:
    """The keys in which a source differs from the run's last. The rest may have been flags."""
    if then is None:  # begun from a RunConfig, or by a release that kept no record
        keys = ["learner.name", "variant", *now]
    elif then.get("extends") != now.get("extends"):
        keys = [*asked, *then]
    else:
        keys = differing_keys(then, now)
    if asked["init"]:  # those weights brought their own shape, so only an edit to it counts
        edited = differing_keys(now if then is None else then, now)
        keys = [key for key in keys if key in edited or key not in SHAPE_KEYS]
    return keys if set(keys).isdisjoint(BUDGETS) else [*keys, *BUDGETS]


def _with_keys_from(keys: list[str], new: dict[str, Any], old: dict[str, Any]) -> dict[str, Any]:
    """`old` with `keys` as they are in `new`. One that is absent there goes back to its default."""
    kept = {key: value for key, value in old.items() if key not in keys}
    return kept | {key: new[key] for key in keys if key in new}


def _is_gone_init(given: Any, saved: Any) -> bool:
    """A resume does not need those weights. Once they are deleted, their name has no full path."""
    if not (isinstance(given, str) and isinstance(saved, str)):
        return False
    return not Path(saved).exists() and Path(saved).name == Path(given).name


def _starts_digest(config: RunConfig) -> str | None:
    """Of the positions, so that the file's comments and encoding may change."""
    if not config.starts.file:
        return None
    fens = (board.fen() for board in read_openings(config.starts.file, config.variant))
    return digest("\n".join(fens).encode())


def _change(key: str, before: Any, after: Any) -> str:
    old, new = ("unset" if value is None else repr(value) for value in (before, after))
    return f"{key} from {old} to {new}"


def _refusal(folder: RunFolder, changes: list[str]) -> ValueError:
    return ValueError(
        f"a resume cannot change {', or '.join(changes)}. Undo that change in the command, in "
        f"your config file or in {folder.config}, or start a new run"
    )
