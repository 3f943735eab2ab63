"""The `Analyst`, which analyses positions and games with an agent and the endgame tables."""

import os
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from checkers_agents import AlphaBeta, Tablebase
from checkers_agents.loading.agents import holding_weights
from checkers_agents.loading.players import AnyAgent, as_player
from checkers_agents.players.rule_sets import rules_for
from checkers_agents.players.spec import AgentSpec
from checkers_agents.tablebases.files import stored_tables
from checkers_agents.tablebases.index import MAX_PIECES
from checkers_agents.weights.shipped import PRETRAINED
from checkers_env import VARIANTS, Agent, Board, PdnGame, Rules
from checkers_env.options import Option, whole_number
from checkers_env.playing.player import Player
from checkers_experiments.analysis.endgames import largest_stored, may_be_late
from checkers_experiments.analysis.positions import PositionReport, board_after, final_verdict
from checkers_experiments.analysis.reviews import GameReview, MoveReview, mark_for
from checkers_experiments.analysis.searches import (
    add_tables,
    ask_alphabeta,
    ask_network,
)

DEFAULT_CHAMPION, DEFAULT_BOT = "champion:nodes=50000", "alphabeta:nodes=50000"


class Analyst:
    """Finds the best moves in a position, and the mistakes in a game.

    Args:
        agent: A network agent or an alpha-beta bot, or the name of one. The default is `champion`,
            or `alphabeta` under modified rules. If `sims` is given, the default is `pretrained` for
            the rule sets that it plays.
        sims: The simulations per position. It replaces the budget in the agent's name.
        seconds: The time per position. It also replaces the budget in the agent's name.
        tables: Use endgame tables with this many pieces, and build them if necessary. 0 means no
            tables. The default is the largest tables that are already on disk.
    """

    def __init__(
        self,
        agent: AnyAgent | None = None,
        *,
        sims: int | None = None,
        seconds: float | None = None,
        tables: int | None = None,
    ) -> None:
        budget: dict[str, Option] = {"sims": sims, "seconds": seconds}
        self._budget = {name: value for name, value in budget.items() if value is not None}
        self._pieces = None if tables is None else whole_number("tables", tables, 0, MAX_PIECES)
        with holding_weights([agent]):
            self.agent = None if agent is None else self._load(agent)
        self._defaults: dict[str, Agent] = {}
        self._tables: dict[Rules, Tablebase | None] = {}

    def position(self, board: Board) -> PositionReport:
        """Analyse a position, and return its value, its ranked moves and the expected line."""
        report, tables = self._report(board.copy()), self._tables_for(board.rules)
        if tables and report.moves and tables.covers(board):
            return replace(report, may_be_late=may_be_late(tables, board, report.verdict))
        return report

    def game(
        self, game: PdnGame | Board, on_move: Callable[[], object] | None = None
    ) -> GameReview:
        """Evaluate each move of a recorded game, or of a board's history, and mark mistakes.

        `on_move` is called with no arguments after each move, for example to show progress.
        """
        game = PdnGame.from_board(game) if isinstance(game, Board) else game
        if game.error:
            raise ValueError(game.error)
        before, moves = self._report(game.start()), []
        aids = dict.fromkeys(before.aids)
        for ply, move in enumerate(game.moves, 1):
            after = self._report(board_after(before.board, move))
            aids |= dict.fromkeys(after.aids)
            played = after.verdict.before_move()
            best, ideal = before.moves[0].move if before.moves else move, played
            if best != move and mark_for(before.verdict, played):
                # The played move had its own search, so for a fair comparison the best move gets
                # one.
                ideal = self._report(board_after(before.board, best)).verdict.before_move()
            mark = mark_for(ideal, played)
            better = (best, ideal) if mark else (None, None)
            moves.append(MoveReview(ply, before.board.turn, move, played, mark, *better))
            before = after
            if on_move:
                on_move()
        return GameReview(game, before.agent, tuple(moves), tuple(aids), before.checkpoint)

    def agent_for(self, rules: Rules) -> Agent:
        """Return the agent that analyses these rules. Raise ValueError if it cannot play them."""
        if self.agent is not None:
            rules_for([Player(self.agent).profile], rules)
            return self.agent
        name = DEFAULT_CHAMPION if rules in VARIANTS.values() else DEFAULT_BOT
        if "sims" in self._budget and rules in PRETRAINED.rule_sets:
            name = "pretrained"
        if name not in self._defaults:
            self._defaults[name] = self._load(name)
        return self._defaults[name]

    def _tables_for(self, rules: Rules) -> Tablebase | None:
        if rules not in self._tables:
            pieces, distances = self._pieces, None
            if pieces is None:
                pieces, distances = largest_stored(stored_tables(), rules)
            opened = Tablebase.open(rules, pieces, distances=distances) if pieces else None
            self._tables[rules] = opened
        return self._tables[rules]

    def _report(self, board: Board) -> PositionReport:
        agent, tables = self.agent_for(board.rules), self._tables_for(board.rules)
        description, aids, *_, checkpoint = Player(agent).profile_in(board.rules)
        if ended := final_verdict(board):
            return PositionReport(board, description, ended, checkpoint=checkpoint)
        if isinstance(agent, AlphaBeta):
            report = ask_alphabeta(agent, board)
        else:
            report = ask_network(agent, board)
        if tables and tables.covers(board):
            report, aids = add_tables(tables, report), (*aids, "endgame tables")
        return replace(report, aids=tuple(dict.fromkeys(aids)), checkpoint=checkpoint)

    def _load(self, given: Any) -> Agent:
        if isinstance(given, str | os.PathLike):
            given = AgentSpec.parse(given)
        elif self._budget:
            raise ValueError(
                "sims and seconds can be used only with an agent's name; an agent object has its "
                "own budget"
            )
        player = as_player(given)
        if not isinstance(agent := player.agent, AlphaBeta) and not player.analyzes:
            raise ValueError(
                f"{player.profile.description} gives moves but no values; "
                "analyze with champion, pretrained, alphabeta, perfect, "
                "or a checkpoint whose player searches the rules"
            )
        if isinstance(agent, AlphaBeta) and "sims" in self._budget:
            raise ValueError(
                f"sims applies only to a network, and the agent here is {agent.name}; give "
                f"seconds, or an agent such as {DEFAULT_CHAMPION}"
            )
        return as_player(given.with_budget(**self._budget)).agent if self._budget else agent
