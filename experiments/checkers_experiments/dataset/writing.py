"""A dataset: a source's rows as transitions, with a split into training and test rows."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from checkers_agents import Tablebase
from checkers_agents.loading.players import AnyAgent, as_player
from checkers_agents.players.rule_sets import rules_for
from checkers_agents.players.spec import BUILT_IN, AgentSpec, files_named
from checkers_agents.runtime.checks import checked_number
from checkers_agents.runtime.paths import user_path
from checkers_agents.runtime.progress import progress_bar
from checkers_agents.weights.saved import CheckpointInfo
from checkers_env import Games, variant_name
from checkers_env.engine.compiling import kernel
from checkers_env.engine.encoding import REPEATED
from checkers_env.engine.records import Array
from checkers_env.engine.rng import mix
from checkers_env.envs.registry import ENCODING_VERSION
from checkers_env.envs.starts import Plies
from checkers_env.options import whole_number
from checkers_env.playing.player import Player
from checkers_env.saving import file_kind, naming_failures
from checkers_env.variants import Variant
from checkers_experiments.dataset.npz import NpzWriter
from checkers_experiments.dataset.sources import Played, Recorded, Rows, self_play
from checkers_experiments.move_values import MoveValuer
from checkers_experiments.outputs import Output

FORMAT_VERSION = 2
DEFAULT_POSITIONS, DEFAULT_TEST_SHARE, DEFAULT_PLIES = 100_000, 0.1, (2, 11)

_MAX_POSITIONS = 10**10
_POSITION_PLANES = 2 ** (8 * REPEATED) - 1  # of a cell's word; the rest tell of the draw rules
_ROWS_ABREAST = 64
_MOST_IDLE_BATCHES = 100  # of self-play that gave no rows, as when every hop was forced


@dataclass
class Dataset:
    """A summary of the file that `write_dataset` wrote.

    Attributes:
        path: The .npz file.
        variant: The name of the rule set.
        positions: The number of rows.
        games: The number of games that the rows come from.
        test_positions: The number of rows in the test split.
        forced_positions: The number of rows with only one legal action.
        games_left_out: The number of PDN games that were skipped, because they had an error or
            different rules.
        first_fault: Why the first of those games was skipped.
        checkpoint: How far the source agent was trained, if it is a checkpoint.
    """

    path: Path
    variant: str = ""
    positions: int = 0
    games: int = 0
    test_positions: int = 0
    forced_positions: int = 0
    games_left_out: int = 0
    first_fault: str | None = None
    checkpoint: CheckpointInfo | None = None


def write_dataset(
    source: AnyAgent,
    out: str | Path,
    positions: int | None = None,
    *,
    variant: Variant | None = None,
    seed: int = 0,
    test_share: float = DEFAULT_TEST_SHARE,
    skip_forced: bool = False,
    random_plies: Plies = DEFAULT_PLIES,
    move_values: bool = False,
    valued_by: AnyAgent | None = None,
    tables: int | None = None,
    overwrite: bool = False,
) -> Dataset:
    """Write a .npz dataset for imitation learning or offline RL, and return a summary of it.

    There is one row per hop (a simple move or one jump). Rows are streamed to disk, so the dataset
    does not have to fit in memory.

    Args:
        source: A PDN file of games, or an agent (or its name) that plays against itself.
        out: The .npz file to write.
        positions: The maximum number of rows. The default is the whole PDN file, or 100,000 rows
            from an agent.
        variant: The rule set. By default it comes from the file or the agent.
        seed: The random seed for self-play.
        test_share: The fraction of distinct positions whose rows have `test` set.
        skip_forced: Leave out the rows that have only one legal action.
        random_plies: How many random moves open each self-play game. They are not recorded.
        move_values: Add the array `q`, with a value for each legal action.
        valued_by: The agent whose search computes `q`. The default is the source agent, or
            `champion` for a PDN file.
        tables: Take `q` from endgame tables for positions with at most this many pieces. 0 means no
            tables. The default is 4, or 3 in Turkish.
        overwrite: Allow `out` to replace an existing file.
    """
    if not move_values and (valued_by, tables) != (None, None):
        raise ValueError("--valued-by and --tables have no effect without --move-values")
    dataset = Dataset(user_path(out))
    test_share = checked_number("test_share", test_share, 1)
    seed = whole_number("seed", seed, 0, 2**63 - 1)
    name = str(source) if isinstance(source, str | Path) else as_player(source).name
    recorded = Recorded(user_path(name), variant) if _is_record(source) else None
    if positions is None:
        positions = _MAX_POSITIONS if recorded else DEFAULT_POSITIONS
    positions = whole_number("positions", positions, 1, _MAX_POSITIONS)
    file_kind(dataset.path, "npz")
    inputs = [name, *files_named(name), *files_named(str(valued_by or name))]
    output = Output(dataset.path, overwrite, inputs)

    batches: Iterable[Played]
    if recorded:
        batches = recorded
    else:
        player = as_player(source, seed)
        if isinstance(source, str) and AgentSpec.parse(source).kind == "bot":
            player = Player(player.agent)  # it cannot hang, and a timer costs more than its move
        name, dataset.checkpoint = player.profile.description, player.profile.checkpoint
        rules = rules_for([player.profile], variant)
        batches = self_play(player, rules, positions, random_plies, seed)
    valuing_agent = valued_by or ("champion" if recorded else player)
    q = _MoveValues(as_player(valuing_agent, seed), tables) if move_values else None
    with (
        naming_failures(dataset.path),
        NpzWriter(dataset.path.parent) as writer,
        progress_bar("Positions", positions < _MAX_POSITIONS) as show,
    ):
        for number, played in enumerate(batches):
            rows = _with_split(played.rows, test_share) | {
                "row": np.arange(len(played.rows["game"]))
            }
            if skip_forced:
                rows = _select(rows, ~rows["forced"])
            rows = _first(_with_transitions(rows, played.ends), positions - writer.rows)
            kept = rows.pop("row")
            if q:
                rows["q"] = q.of(played.games().select(kept), rows["action_mask"])
            writer.append(rows)
            _count(dataset, rows)
            show(writer.rows, positions)
            is_idle = not (recorded or writer.rows) and number == _MOST_IDLE_BATCHES
            if writer.rows == positions or is_idle:
                break
        if recorded:
            dataset.games_left_out, dataset.first_fault = recorded.left_out, recorded.first_fault
        if not writer.rows:
            why = f": {dataset.first_fault}" if dataset.first_fault else ""
            raise ValueError(f"{name} gives no positions{why}")
        dataset.variant = variant_name(recorded.rules if recorded and recorded.rules else rules)
        facts = {"format": FORMAT_VERSION, "encoding": ENCODING_VERSION, "variant": dataset.variant}
        facts |= {"test_share": test_share, "skip_forced": skip_forced}
        facts |= {"source": Path(name).name} if recorded else {"source": name, "seed": seed}
        if dataset.checkpoint:
            facts["checkpoint"] = dataset.checkpoint.to_dict()
        if q:
            facts |= {"valued_by": q.player.profile.description, "tables": q.pieces}
        with output.replacing() as file:
            writer.save(file, json.dumps(facts))
    return dataset


class _MoveValues:
    """The tables are opened at the first rows, since only then are a file's rules known."""

    def __init__(self, player: Player, pieces: int | None) -> None:
        self.player, self.pieces = player, pieces
        self._valuer: MoveValuer | None = None

    def of(self, games: Games, masks: Array) -> Array:
        if self._valuer is None:
            rules_for([self.player.profile], games.rules)
            tables = None if self.pieces == 0 else Tablebase.open(games.rules, self.pieces)
            self._valuer = MoveValuer(self.player, tables)
            self.pieces = tables.pieces if tables else 0
        values = self._valuer.of_actions(games)
        if np.isnan(values[masks != 0]).any():
            raise ValueError(
                f"{self.player.name} gives moves but no values; "
                "name an agent that does with --valued-by, such as champion"
            )
        return values


def _is_record(source: AnyAgent) -> bool:
    if not isinstance(source, str | Path):
        return False
    path = user_path(source)
    is_agent = path.suffix.lower() in (".py", ".safetensors") or str(source).lower() in BUILT_IN
    return path.suffix.lower() == ".pdn" or (path.exists() and not path.is_dir() and not is_agent)


def _with_split(rows: Rows, test_share: float) -> Rows:
    """The split follows from the key alone, so it is the same in every dataset."""
    observations = rows["observation"]
    keys, size = np.ones(len(observations), np.int64), observations.shape[1]
    _hash_positions(observations.view(np.int64).reshape(len(keys), size**2), keys)
    fractions = (keys.view(np.uint64) >> np.uint64(11)) / 2.0**53
    mask_words = rows["action_mask"].view(np.uint64)  # eight actions at a time
    forced = np.bitwise_count(mask_words).sum(axis=1) == 1
    return rows | {"key": keys, "test": fractions < test_share, "forced": forced}


def _with_transitions(rows: Rows, ends: Rows) -> Rows:
    """Each row leads to the next one of its game, and the last to the game's final position."""
    last = np.diff(rows["game"], append=-1) != 0
    ends = _select(ends, np.searchsorted(ends["game"], rows["game"][last]))
    following = {}
    for name in ("observation", "action_mask", "to_play"):
        following[f"next_{name}"] = column = np.roll(rows[name], -1, axis=0)
        column[last] = ends[name]
    reward = np.zeros(len(last), np.float32)
    reward[last] = np.choose(rows["to_play"][last], ends["rewards"].T)
    truncated = np.isnan(reward)
    terminated = last & ~truncated
    sign = np.where(following["next_to_play"] == rows["to_play"], 1, -1)
    following["next_action_mask"][terminated] = 0
    return (
        rows
        | following
        | {
            "reward": np.nan_to_num(reward),
            "discount": (sign * ~terminated).astype(np.float32),
            "terminated": terminated,
            "truncated": truncated,
        }
    )


def _first(rows: Rows, count: int) -> Rows:
    """The first `count` rows. A game that this cuts short is marked as truncated."""
    rows = _select(rows, slice(count))
    rows["truncated"][-1:] = ~rows["terminated"][-1:]
    return rows


def _select(rows: Rows, which: Array | slice) -> Rows:
    return {name: column[which] for name, column in rows.items()}


def _count(dataset: Dataset, rows: Rows) -> None:
    dataset.positions += len(rows["game"])
    dataset.games += len(np.unique(rows["game"]))
    dataset.test_positions += int(rows["test"].sum())
    dataset.forced_positions += int(rows["forced"].sum())


@kernel
def _hash_positions(cells: Array, keys: Array) -> None:
    """Mix the mover's view into each key, so that swapping the colours gives the same key."""
    # Interleaved, since each hash is a serial chain.
    for first in range(0, len(cells), _ROWS_ABREAST):
        block, hashes = cells[first : first + _ROWS_ABREAST], keys[first : first + _ROWS_ABREAST]
        for cell in range(cells.shape[1]):
            for row in range(len(hashes)):
                hashes[row] = mix(hashes[row] ^ block[row, cell] & _POSITION_PLANES)
