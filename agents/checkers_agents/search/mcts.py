"""MCTS over a batch of games, with one call of the evaluator a simulation for all of them."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cached_property, partial
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np
import torch
from pydantic import ValidationError
from torch import Tensor

from checkers_agents.networks.evaluator import (
    Evaluator,
    check_games,
    evaluate,
    hardware_for,
    inference,
    is_built_in,
    refuse_recurrent,
    replicas,
)
from checkers_agents.networks.features import slot_count
from checkers_agents.networks.model import Output, require_finite
from checkers_agents.networks.positions import Positions
from checkers_agents.networks.quantized import TILE, QuantizedNetwork
from checkers_agents.runtime.evaluations import count_searched
from checkers_agents.runtime.hardware import Hardware, side_by_side, torch_threads
from checkers_agents.runtime.settings import explain
from checkers_agents.search.config import KEYS_OF_THE_RULES, SearchConfig, kernel_options
from checkers_agents.search.fused import search_quantized
from checkers_agents.search.recurrent import RecurrentFn, recur, root_embeddings
from checkers_agents.search.selection import halving_schedule
from checkers_agents.search.simulation import (
    begin_search,
    simulate,
    simulate_cold,
    simulate_in_model,
    summarize,
)
from checkers_agents.search.tree import EDGE, NODE, TREE, edges_per_node, tree_bytes, tree_size
from checkers_env import Games, Rules
from checkers_env.devices.base import Buffer
from checkers_env.engine.game import VIEW
from checkers_env.engine.records import Array
from checkers_env.engine.rng import new_rngs
from checkers_env.engine.rule_masks import rule_masks_array
from checkers_env.options import whole_number

_FEWEST_GAMES_IN_A_SHARE = 128
_MEMORY_PER_CALL, _GAMES_PER_CALL = 2**28, 2048


class SearchResult(NamedTuple):
    """Rows are games, and columns the environments' actions. Values are the mover's."""

    action: Array  # (games,) int64: the one to play
    policy: Array  # (games, actions) float32: the improved policy, or under PUCT the visit shares
    visits: Array  # (games, actions) int32
    q: Array  # (games, actions) float32, and 0 where there was no visit
    value: Array  # (games,) float32: the mean of the visited Q-values under `policy`


class TreeSearch:
    """Gumbel or PUCT search for each of many games.

    Args:
        evaluator: A torch module over observations, or a function from the NumPy arrays of
            `Games.observe` to logits and values.
        simulations: For each game. The evaluator is called once more, for the roots.
        rule: "gumbel" or "puct".
        seed: Decides the noise, which is drawn anew in each run.
        noise: Whether to explore at the root, as self-play does. Without, the action is the best.
        device: With "cuda" the trees are on a GPU too. By default they are on the CPU.
        recurrent_fn: A learned model to search in place of the rules, which then only give the
            root's legal actions. It takes `(embeddings, actions)`, and returns `(rewards,
            discounts, logits, values, embeddings)`. The evaluator's extra "embedding" is a root's.
        options: Any other key of `learner.search`, such as `candidates`.
    """

    def __init__(
        self,
        evaluator: Evaluator,
        simulations: int = 32,
        rule: str = "gumbel",
        seed: int = 0,
        *,
        noise: bool = True,
        device: str | None = None,
        recurrent_fn: RecurrentFn | None = None,
        **options: Any,
    ) -> None:
        try:
            given = {"simulations": simulations, "rule": rule}
            self.config = SearchConfig.model_validate(given | options)
        except ValidationError as error:
            raise ValueError(explain(error)) from None
        refuse_recurrent(evaluator, "TreeSearch")
        self._evaluator, self._hardware = evaluator, hardware_for(evaluator, device)
        if recurrent_fn is not None:
            if not callable(recurrent_fn):
                kind = type(recurrent_fn).__name__
                raise TypeError(f"a recurrent_fn is a torch module or a function, not a {kind}")
            if idle := options.keys() & KEYS_OF_THE_RULES:
                raise ValueError(f"{min(idle)} has no effect with a recurrent_fn")
        self._noise, self._recurrent_fn = noise, recurrent_fn
        self._rng = np.random.default_rng(whole_number("seed", seed, 0, 2**64 - 1))

    def run(self, games: Games) -> SearchResult:
        """Search each game, which must have a legal action. The games do not change."""
        check_games(self._evaluator, games)
        count, shape = len(games), (len(games), games.rules.num_actions)
        found = SearchResult(
            action=np.empty(count, np.int64),
            policy=np.empty(shape, np.float32),
            visits=np.empty(shape, np.int32),
            q=np.empty(shape, np.float32),
            value=np.empty(count, np.float32),
        )
        with inference(self._evaluator), inference(self._recurrent_fn or self._evaluator):
            for part in parts(games, self.config.simulations):
                for whole, own in zip(found, self._search(games.select(part)), strict=True):
                    whole[part] = own.cpu().numpy()
        require_finite(found.policy, found.q, found.value)
        return found

    def _search(self, games: Games) -> list[Tensor]:
        hardware, device = self._hardware, self._hardware.game_device
        records = device.upload(games.records)
        rngs = device.upload(new_rngs(self._rng, len(games))) if self._noise else None
        search = BatchSearch(
            self._evaluator, games.rules, records, self.config, hardware, rngs, self._recurrent_fn
        )
        with search.counted():
            roots = search.run()
        by_action = Positions.of_games(games.rules, hardware, records).by_action
        return [roots.action, *map(by_action, (roots.policy, roots.visits, roots.q)), roots.value]


def parts(games: Games, simulations: int) -> list[slice]:
    """A large batch is searched a part at a time, to bound the memory."""
    size = max(1, min(_MEMORY_PER_CALL // tree_bytes(games.rules, simulations), _GAMES_PER_CALL))
    return [slice(start, start + size) for start in range(0, len(games), size)]


class Roots(NamedTuple):
    """A `SearchResult` in tensors, by slot. The next search overwrites them."""

    action: Tensor
    policy: Tensor
    visits: Tensor
    q: Tensor
    value: Tensor
    outputs: list[Output]  # the evaluator's, for one run of the games after another


class BatchSearch:
    """Searches the engine records in `games`, as they stand at each call of `run`.

    On a CPU each thread takes its own share of a large batch through the whole search. That keeps
    every core busy, where torch's threads would wait for each other after each small layer.

    Args:
        rngs: One a game, for the noise at the root. None searches without.
        recurrent_fn: A learned model, as for `TreeSearch`.
    """

    def __init__(
        self,
        evaluator: Evaluator,
        rules: Rules,
        games: Buffer,
        config: SearchConfig,
        hardware: Hardware,
        rngs: Buffer | None = None,
        recurrent_fn: RecurrentFn | None = None,
    ) -> None:
        count, device, slots = len(games), hardware.game_device, slot_count(rules)
        self._evaluator, self._recurrent_fn, self._hardware = evaluator, recurrent_fn, hardware
        self._results = [
            device.empty(count, np.int64),
            *(device.empty((count, slots), kind) for kind in (np.float32, np.int32, np.float32)),
            device.empty(count, np.float32),
        ]
        self._shares = [
            _Share(
                rules,
                games[part],
                config,
                hardware,
                None if rngs is None else rngs[part],
                [buffer[part] for buffer in self._results],
            )
            for part in shares(evaluator, count, hardware, recurrent_fn)
        ]

    def run(self) -> Roots:
        """Every game must have a legal hop. On a GPU, nothing here waits for the device."""
        evaluators = replicas(self._evaluator, len(self._shares))
        models = replicas(self._recurrent_fn, len(self._shares))
        jobs = zip_longest(self._shares, evaluators, models)
        outputs = side_by_side([partial(_Share.search, *job) for job in jobs])
        action, policy, visits, q, value = map(self._hardware.tensor, self._results)
        return Roots(action, policy, visits, q, value, outputs)

    @contextmanager
    def counted(self) -> Iterator[None]:
        """For a run of searches. Their evaluations are reported at its end, which waits for a GPU.

        Where the shares take every core, torch gets one thread in between too. Its others would
        spin for milliseconds after each operation, on cores that the next search needs.
        """
        before = self._evaluations()
        with torch_threads(1) if self._shares[1:] else nullcontext():
            yield
        count_searched(self._evaluations() - before)

    def _evaluations(self) -> int:
        """Positions whose evaluation the searches so far have used. Finished games need none."""
        download = self._hardware.game_device.download
        return sum(int(download(share.trees)["evaluations"].sum()) for share in self._shares)


def shares(
    evaluator: Evaluator, games: int, hardware: Hardware, recurrent_fn: RecurrentFn | None = None
) -> list[slice]:
    """The games that each thread searches."""
    threads = torch.get_num_threads() if hardware.network_device.type == "cpu" else 1
    count = len(replicas(evaluator, min(threads, games // _FEWEST_GAMES_IN_A_SHARE)))
    if recurrent_fn is not None:
        count = len(replicas(recurrent_fn, count))
    return [slice(n * games // count, (n + 1) * games // count) for n in range(count)]


class _Share:
    """The trees of the games that are evaluated together."""

    def __init__(
        self,
        rules: Rules,
        games: Buffer,
        config: SearchConfig,
        hardware: Hardware,
        rngs: Buffer | None,
        results: list[Buffer],
    ) -> None:
        self._rules, self._hardware = rules, hardware
        self._games, self._simulations, self._results = games, config.simulations, results
        count, device = len(games), hardware.game_device
        nodes, edges = tree_size(rules, config.simulations)
        self.trees = device.upload(np.zeros(count, TREE))
        self._nodes = device.empty((count, nodes), NODE)
        self._edges = device.empty((count, edges), EDGE)
        self._leaves = device.empty(count, VIEW)
        self._options = device.upload(kernel_options(config, noisy=rngs is not None))
        schedule = halving_schedule(config.candidates, max(config.simulations, 1))
        self._schedule = device.upload(schedule)
        self._noise = device.empty((count, slot_count(rules)), np.float32)
        self._rngs = device.empty(count, np.int64) if rngs is None else rngs
        self._searched = False

    def search(self, evaluator: Evaluator, recurrent_fn: RecurrentFn | None) -> Output:
        """Returns the evaluation of the roots."""
        if isinstance(evaluator, QuantizedNetwork):
            return self._search_quantized(evaluator)
        self._evaluator = evaluator
        # A user's module may keep tensors for its training, and a graph would freeze its Python.
        ours = is_built_in(evaluator) and recurrent_fn is None
        step = self._graphed_step if ours and self._searched else self._step
        self._searched = True  # a single search is not worth a graph
        self._launch(begin_search, self._games, self.trees, self._nodes, self._edges, self._leaves)
        with torch.inference_mode(ours), torch.no_grad(), self._hardware.autocast():
            if recurrent_fn is None:
                roots = self._step()
                for _ in range(self._simulations):
                    step()
            else:
                roots = self._search_model(recurrent_fn)
        self._launch(
            summarize, self._nodes, self._edges, self._options, self._noise, *self._results
        )
        return roots

    def _search_quantized(self, network: QuantizedNetwork) -> Output:
        games, roots = self._games, network.new_outputs(len(self._games))
        features = np.empty((TILE, network.feature_count), np.float32)
        search_quantized(
            rule_masks_array(self._rules),
            (network.weights, network.new_tile(), features, network.new_outputs(TILE)),
            (self._nodes, self._edges, self._leaves, self._options, self._schedule, self._noise),
            *(games, self.trees, self._rngs, roots, tuple(self._results)),
        )
        return network.as_output(Positions(self._rules, self._hardware, games), roots)

    @cached_property
    def _graphed_step(self) -> Callable[[], object]:
        return self._hardware.graphed(self._step)

    def _step(self) -> Output:
        """Evaluate the leaves, back their values up, and find the next ones."""
        buffer = self._hardware.buffer
        output = evaluate(self._evaluator, Positions(self._rules, self._hardware, self._leaves))
        self._launch(
            simulate_cold if self._hardware.game_device.name == "cpu" else simulate,
            *(self._games, self.trees, self._nodes, self._edges, self._leaves),
            *(self._options, self._schedule, self._noise, self._rngs),
            *(buffer(output.head), output.by_slot, buffer(output.values)),
        )
        return output

    def _search_model(self, recurrent_fn: RecurrentFn) -> Output:
        """Only the roots are evaluated as positions. Every node has an embedding."""
        hardware, count, nodes = self._hardware, len(self._games), self._simulations + 1
        buffer, requests = hardware.buffer, hardware.game_device.empty((3, count), np.int64)
        grow = partial(
            self._launch,
            simulate_in_model,
            *(self.trees, self._nodes, self._edges, requests, edges_per_node(self._rules)),
            *(self._options, self._schedule, self._noise, self._rngs),
        )
        roots = evaluate(self._evaluator, Positions(self._rules, hardware, self._leaves))
        first = root_embeddings(roots)
        embeddings = first.new_empty(count * nodes, *first.shape[1:])
        embeddings[::nodes] = first
        unused = buffer(torch.zeros_like(roots.values))  # no step leads to a root
        grow(buffer(roots.head), roots.by_slot, buffer(roots.values), unused, unused)
        for _ in range(self._simulations):
            parents, actions, leaves = hardware.tensor(requests)
            step = recur(recurrent_fn, self._rules, embeddings.index_select(0, parents), actions)
            embeddings.index_copy_(0, leaves, step.embeddings)
            numbers = map(buffer, (step.values, step.rewards, step.discounts))
            grow(buffer(step.logits), False, *numbers)
        return roots

    def _launch(self, body: Callable[..., None], *arguments: Buffer) -> None:
        self._hardware.game_device.run(body, len(self._games), self._rules, *arguments)
