"""Any evaluator as a player."""

import copy
import math
from pathlib import Path
from typing import Any, Literal, Self, cast, get_args

import numpy as np

from checkers_agents.bots.rng import PositionRngs
from checkers_agents.networks.checkpoint import load_to_play, searched_in_training
from checkers_agents.networks.compiled import CompiledNetwork, compile_network
from checkers_agents.networks.evaluator import (
    Evaluator,
    check_games,
    check_rules,
    device_of,
    evaluate,
    hardware_for,
    inference,
    is_recurrent,
    refuse_recurrent,
    rules_of,
)
from checkers_agents.networks.model import require_finite
from checkers_agents.networks.network import BuiltInNetwork, Network
from checkers_agents.networks.positions import Positions
from checkers_agents.players.game_states import GameStates
from checkers_agents.runtime.checks import checked_number
from checkers_agents.runtime.evaluations import count_direct
from checkers_agents.search.analysis import Analysis, read_analysis
from checkers_agents.search.config import MAX_SIMULATIONS
from checkers_agents.search.mcts import TreeSearch, parts
from checkers_agents.search.solver import Budget, solve
from checkers_agents.search.tree import play_forced
from checkers_agents.weights.saved import CheckpointInfo, label_agent
from checkers_agents.weights.transfer import transfer_aid
from checkers_env import BatchAgent, Board, Games, Rules
from checkers_env.devices.cpu import Cpu
from checkers_env.engine.compiling import inlined
from checkers_env.engine.game import NO_MOVES, ONGOING
from checkers_env.engine.records import Array
from checkers_env.engine.rule_masks import RuleMasks
from checkers_env.options import Option, join_options, unknown_name, whole_number
from checkers_env.playing.decision import Decision, Limits

Rule = Literal["solver", "gumbel", "puct"]

DEFAULT_SIMULATIONS = 64
_MAX_TEMPERATURE = 1000


class ModelAgent(BatchAgent):
    """An agent that plays with a policy/value network, with or without a tree search.

    The search adds no exploration noise, and builds a new tree for each decision. A recurrent
    network cannot search. It plays from its policy, with a separate state for each player of each
    game.

    Args:
        evaluator: A torch module that maps observations to logits and values, or a function that
            computes them from the NumPy arrays of `Games.observe`.
        sims: The number of simulations per decision. The default is 64, unless `seconds` is given.
            With 0, the agent plays from the network's policy without searching.
        rule: The search algorithm. "solver" is designed for play, and can prove wins and losses.
            "gumbel" and "puct" are the algorithms of `TreeSearch`.
        temperature: With 0, the agent plays the best action. Above 0, it samples from `policy`.
        seconds: The maximum time per decision. It requires the rule "solver".
        seed: The random seed for sampling.
        name: The agent's name in reports.
        device: With "cuda", the trees of "gumbel" and "puct" are kept on the evaluator's GPU.
    """

    def __init__(
        self,
        evaluator: Evaluator,
        sims: int | None = None,
        rule: Rule = "solver",
        *,
        temperature: float = 0.0,
        seconds: float | None = None,
        seed: int = 0,
        name: str = "network",
        device: str | None = None,
    ) -> None:
        if rule not in get_args(Rule):
            raise ValueError(unknown_name("rule", str(rule), get_args(Rule)))
        if seconds is not None and rule != "solver":
            raise ValueError(f"a budget in seconds needs rule=solver, not rule={rule}")
        self.temperature = checked_number("temperature", temperature, _MAX_TEMPERATURE)
        self.wants_forced_moves = self.temperature > 0  # its rngs count the positions that it sees
        self.states = GameStates(evaluator) if is_recurrent(evaluator) else None
        if sims is None and seconds is None:
            sims = 0 if self.states and rule == "solver" else DEFAULT_SIMULATIONS
        self._evaluator, self.rules = evaluator, rules_of(evaluator)
        self.budget, self.rule = Budget.checked(sims, seconds), rule
        if self.budget.simulations:
            refuse_recurrent(evaluator, "a search")
        if self.states:  # an agent with these hooks is known to keep state
            self.end_games, self.join_games = self.states.end_games, self._join_games
        self.transfer: bool | None = getattr(evaluator, "transfer", None)
        self._device = device
        self._compiled: CompiledNetwork | None = None
        self._may_change = True  # whether anyone else holds the evaluator
        self._hardware = hardware_for(evaluator)
        self.aids_in_training: tuple[str, ...] = ()
        self.checkpoint_info: CheckpointInfo | None = None
        self.reseed(seed)
        options: dict[str, Option] = {
            "sims": None if sims is None else self.budget.simulations,
            "seconds": None if seconds is None else self.budget.seconds,
            "rule": None if rule == "solver" else rule,
            "temperature": self.temperature or None,
            "transfer": self.transfer or None,
        }
        self.description = join_options(name, {k: v for k, v in options.items() if v is not None})

    @classmethod
    def load(
        cls,
        path: str | Path,
        sims: int | None = None,
        rule: Rule | None = None,
        *,
        temperature: float = 0.0,
        seconds: float | None = None,
        network: str | Path | None = None,
        transfer: bool = False,
        device: str = "cpu",
        seed: int = 0,
    ) -> Self:
        """Create the agent from a checkpoint or a run folder.

        If you give none of `sims`, `seconds` and `rule`, the agent searches only if its learner
        searched during training. The arguments that are not listed here are the constructor's.

        Args:
            network: The Python file that defines the network, if it is not a built-in one.
            transfer: Allow other rules that have the same board and the same `giveaway` setting.
            device: The torch device on which the network runs.
        """
        model, training = load_to_play(path, network, transfer, device)
        if maker := training.get("agent_maker"):
            raise ValueError(f"{path} needs the make_agent of {maker}: load it with load_agent")
        options: dict[str, Any] = {"temperature": temperature, "seconds": seconds, "seed": seed}
        agent = cls.usual(model, searched_in_training(training), sims=sims, rule=rule, **options)
        if cls is ModelAgent:  # a subclass may have kept the model
            agent.freeze()
        shown = {} if network is None else {"network": str(network)}
        label_agent(agent, str(path), shown, training, path)
        return agent

    @classmethod
    def usual(
        cls,
        network: Network,
        searches: bool,
        *,
        sims: int | None = None,
        rule: Rule | None = None,
        temperature: float = 0.0,
        seconds: float | None = None,
        seed: int = 0,
    ) -> Self:
        """Create the default agent for a trained network.

        If you give none of `sims`, `seconds` and `rule`, `searches` decides whether it searches.
        """
        if (sims, rule, seconds) == (None, None, None) and not searches:
            sims = 0
        options: dict[str, Any] = {"temperature": temperature, "seconds": seconds, "seed": seed}
        options["device"] = str(device_of(network)) if rule in ("gumbel", "puct") else None
        return cls(network, sims, rule or "solver", **options)

    def freeze(self) -> None:
        """Stop checking the weights for changes before each decision, which saves time.

        The checks resume if `evaluator` is accessed.
        """
        self._current_compiled()
        self._may_change = False

    @property
    def evaluator(self) -> Evaluator:
        """The network or function that the agent uses. Changes to its weights affect the play."""
        self._may_change = True
        return self._evaluator

    @property
    def aids(self) -> tuple[str, ...]:
        """The help that the agent has beyond its observations, such as a search, for reports."""
        (simulations, seconds), evaluator = self.budget, self._evaluator
        budget = (
            f"{seconds:g} seconds" if math.isfinite(seconds) else f"{simulations:,} simulations"
        )
        marked = isinstance(evaluator, BuiltInNetwork) and evaluator.config.exposure
        aids = {
            f"search with {budget}": simulations > 0,
            "exposure input": marked,
            "exchange input": marked and cast(Network, evaluator).config.exchanges,
            **dict.fromkeys(self.aids_in_training, True),
        }
        if self.transfer and self.rules:
            aids[transfer_aid(self.rules)] = True
        return tuple(aid for aid, has in aids.items() if has)

    @property
    def seconds(self) -> float | None:
        """The time limit per decision, or None if there is none."""
        return self.budget.seconds if math.isfinite(self.budget.seconds) else None

    def with_limits(self, limits: Limits) -> Self:
        """Return a copy with these limits, where `limits.nodes` is the number of simulations.

        An agent that does not search is unaffected by the limits.
        """
        agent, sims = copy.copy(self), limits.nodes and min(limits.nodes, MAX_SIMULATIONS)
        seconds = limits.seconds if self.rule == "solver" else None  # no other rule reads a clock
        if self.budget.simulations and (sims or seconds):
            agent.budget = Budget.checked(sims, seconds)
        return agent

    def reseed(self, seed: int) -> None:
        """Reset the random state that is used for sampling actions."""
        self._rngs = PositionRngs(whole_number("seed", seed, 0, 2**64 - 1))

    def choose_actions(self, games: Games) -> Array:
        """Return an action for each game: the best one, or a sample if there is a temperature."""
        is_greedy = not (self.budget.simulations or self.temperature)
        if not (is_greedy and (compiled := self._current_compiled())):
            return self._sample(games, self._decide(games))
        check_games(self._evaluator, games, self.description)
        actions = compiled.best_actions(games)
        count_direct(int((actions >= 0).sum()))
        if (near_ties := actions < 0).any():  # torch settles them, as it does for `decide`
            actions[near_ties] = self._decide(games.select(near_ties)).action
        return actions

    def decide(self, games: Games) -> Decision:
        """Return each game's action, policy and value, all from a single search."""
        found = self._decide(games)
        if (forced := np.isnan(found.value)).any():
            found.value[forced] = self.values(games.select(forced))
        return found._replace(action=self._sample(games, found))

    def policy(self, games: Games) -> Array:
        """Return the action probabilities, as an array of shape (games, actions).

        They come from the search, or from the evaluator if the agent does not search. A temperature
        above 0 is already applied, so they are then the probabilities with which it plays.
        """
        return self._decide(games).policy

    def values(self, games: Games) -> Array:
        """Return the evaluator's value of each game for the side to move, from -1 to 1.

        Any forced actions are played first, and the resulting position is evaluated.
        """
        check_rules(self._evaluator, games.rules, self.description)
        ahead = games.copy()
        Cpu().run(_play_forced, len(ahead), games.rules, ahead.records)
        decided = ahead.records["verdict"] == NO_MOVES
        values = np.where(decided, games.rules.no_move_result, 0).astype(np.float32)
        unfinished = ~ahead.finished
        values[unfinished] = self._evaluate(ahead.select(unfinished), decides=False)[1]
        return np.where(ahead.to_play == games.to_play, values, -values)

    def analyze(
        self, board: Board, sims: int | None = None, seconds: float | None = None
    ) -> Analysis:
        """Search a position with the solver, and return an `Analysis` of its moves.

        If you give `sims` or `seconds`, the agent's own budget is ignored.
        """
        refuse_recurrent(self._evaluator, "analysis")
        games = Games.from_boards([board])
        check_rules(self._evaluator, games.rules, self.description)
        if not board.legal_moves():
            raise ValueError(f"there is no move to analyze ({board.outcome()})")
        budget = self.budget if sims is None and seconds is None else Budget.checked(sims, seconds)
        (tree,) = solve(self._current_compiled() or self._evaluator, games, budget)
        return read_analysis(tree, board, float(self.values(games)[0]))

    def _join_games(self, ids: Array, boards: list[Board]) -> None:
        """Rebuild the movers' states, as if it had made all their earlier decisions."""
        for index, board in enumerate(boards):
            earlier = board.root()
            for ply, move in enumerate(board.moves, 1):
                if earlier.turn == board.turn:
                    game = Games(board.rules, earlier.record.copy(), ids[index : index + 1])
                    game.records["steps"] = ply
                    for action in earlier.actions(move):
                        game.records["verdict"] = ONGOING  # a board plays on after a draw by rule
                        self._decide(game)
                        game.step([action])
                earlier.push(move)

    def _current_compiled(self) -> CompiledNetwork | None:
        """Checking for changes costs several forward passes, so a frozen agent skips it."""
        if self._may_change:
            self._compiled = compile_network(self._evaluator, self._compiled)
        return self._compiled

    def _sample(self, games: Games, found: Decision) -> Array:
        if not self.temperature:
            return found.action
        running = found.policy.cumsum(axis=1, dtype=np.float64)
        drawn = self._rngs.fractions(games)[:, None] * running[:, -1:]
        return (running < drawn).sum(axis=1)

    def _decide(self, games: Games) -> Decision:
        """With each game's best action. Forced hops cost no evaluation, and get no value."""
        check_games(self._evaluator, games, self.description)
        masks = Positions.of_games(games.rules, self._hardware, games.records).masks()
        policy = masks.astype(np.float32)
        actions, choosing = policy.argmax(axis=1), policy.sum(axis=1) > 1
        values = np.full(len(games), np.nan, np.float32)
        if choosing.any():
            found = self._search(games.select(choosing))
            actions[choosing], policy[choosing], values[choosing] = found
        if self.temperature:
            ratios = (policy / policy.max(axis=1, keepdims=True)) ** (1 / self.temperature)
            policy = ratios / ratios.sum(axis=1, keepdims=True)
        return Decision(actions, policy, values)

    def _search(self, games: Games) -> Decision:
        sims = self.budget.simulations
        if sims and self.rule != "solver":
            options: dict[str, Any] = self._search_options() | {
                "noise": False,
                "device": self._device,
            }
            options["candidates"] = _candidates(games.rules, sims)
            found = TreeSearch(self._evaluator, sims, self.rule, **options).run(games)
            return Decision(found.action, found.policy, found.value)
        policy, values = self._solve(games) if sims else self._evaluate(games)
        return Decision(policy.argmax(axis=1), policy, values)

    def _search_options(self) -> dict[str, Any]:
        """Further options of `TreeSearch`."""
        return {}

    def _solve(self, games: Games) -> tuple[Array, Array]:
        policy = np.zeros((len(games), games.rules.num_actions), np.float32)
        rows, values = np.arange(len(games)), np.empty(len(games), np.float32)
        timed = math.isfinite(self.budget.seconds)  # then each game has the whole time
        evaluator = self._current_compiled() or self._evaluator
        for part in rows[:, None] if timed else parts(games, self.budget.simulations):
            trees = solve(evaluator, games.select(part), self.budget)
            for row, tree in zip(rows[part], trees, strict=True):
                policy[row, tree.actions], values[row] = tree.policy(), tree.value()
        return policy, values

    def _evaluate(self, games: Games, decides: bool = True) -> tuple[Array, Array]:
        """The raw policy and the values. Where it `decides`, a recurrent state advances."""
        policy = np.empty((len(games), games.rules.num_actions), np.float32)
        values = np.empty(len(games), np.float32)
        with inference(self._evaluator):
            for part in parts(games, 0):
                positions = Positions.of_games(games.rules, self._hardware, games.records[part])
                if self.states is None:
                    output = evaluate(self._evaluator, positions)
                else:
                    state = self.states.recall(some := games.select(part))
                    output = evaluate(self._evaluator, positions, state)
                    if decides:
                        self.states.advance(some, state, output.extras["state"])
                policy[part], values[part] = output.policy.probs().cpu(), output.values.cpu()
        require_finite(policy, values)
        count_direct(len(games))
        return policy, values


def _candidates(rules: Rules, simulations: int) -> int:
    """With no noise to average out, a few moves searched deeply play better than many."""
    fewest = 4 if rules.geometry.diagonal else 8  # ranks and files offer twice the moves
    return min(max(fewest, simulations // 32), 16)


@inlined
def _play_forced(index: int, rules: RuleMasks, games: Array) -> None:
    play_forced(rules, games[index])
