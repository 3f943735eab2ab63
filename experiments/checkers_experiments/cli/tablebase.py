"""`checkers tablebase`: build, list and probe endgame tables."""

import json
from dataclasses import asdict
from typing import Annotated

import tyro
from rich.console import Console
from rich.table import Table

from checkers_agents.tablebases import Tablebase
from checkers_agents.tablebases.files import (
    DistanceFile,
    megabytes,
    solved_rules,
    stored_tables,
    tables_folder,
)
from checkers_env import VARIANTS, Board, variant_name
from checkers_experiments.cli.arguments import MARKERS, command_options


@command_options
class Build:
    """Build a rule set's endgame tables, or check and repair existing ones."""

    variant: str = "american"
    """The rule set, such as russian or german:crowning=ends_turn."""
    pieces: int | None = None
    """The maximum number of pieces on the board. By default it is 4, or 3 in Turkish."""
    distances: int | None = None
    """Store the number of plies to the win for positions with up to this many pieces. By default
    all positions have it, or in the largest tables those with up to 4 pieces."""
    threads: int | None = None
    """The number of CPU threads. By default there is one per core."""

    def run(self, console: Console) -> None:
        try:
            tables = Tablebase.open(
                self.variant, self.pieces, distances=self.distances, threads=self.threads
            )
        except KeyboardInterrupt:
            raise KeyboardInterrupt("Run the same command again to continue.") from None
        size = megabytes(tables.path.stat().st_size)
        console.print(f"{variant_name(tables.rules)}, up to {tables.pieces} pieces: {size}")
        within = f" with up to {tables.distances} pieces" * (tables.distances < tables.pieces)
        console.print(f"Longest win{within}: {tables.longest_win()} plies\n{tables.path}")


@command_options
class List:
    """List the tables in the cache folder, which CHECKERS_TABLEBASES can set."""

    def run(self, console: Console) -> None:
        files = stored_tables()
        console.print(f"{'Tables' if files else 'No tables'} in {tables_folder()}")
        table = Table("Rules", "Pieces", "Holds", "Size", "File", "State")
        for column in table.columns:
            column.overflow = "fold"
        for file in files:
            names = [name for name, rules in VARIANTS.items() if solved_rules(rules) == file.rules]
            state = "sound" if file.is_sound() else "damaged"
            rules = ", ".join(names) or file.switches.replace(",", ", ")
            holds = "distances" if isinstance(file, DistanceFile) else "results"
            size = megabytes(file.path.stat().st_size)
            table.add_row(rules, str(file.pieces), holds, size, file.path.name, state)
        if files:
            console.print(table, soft_wrap=False)


@command_options
class Probe:
    """Show the exact result of a position and its moves, building tables if needed."""

    fen: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="FEN")]
    """The position, such as W:WK19,K23:B12,K28."""
    variant: str = "american"
    """The rule set, such as russian or german:crowning=ends_turn."""
    json: bool = False
    """Print the results as one JSON object."""

    def run(self, console: Console) -> None:
        board = Board.from_fen(self.fen, self.variant)
        tables = Tablebase.open(board.rules, max(len(board.pieces()), 2))
        probe, moves = tables.probe(board), tables.probe_moves(board)
        in_time = tables.in_time(board)
        if self.json:
            listed = [{"move": str(move), **asdict(value)} for move, value in moves.items()]
            record = {"fen": board.fen(), **asdict(probe), "in_time": in_time, "moves": listed}
            print(json.dumps(record))
            return
        console.print(f"{board}\n\n{board.turn.title()}'s result: {probe}")
        if not in_time:
            console.print("The limit on moves without progress may draw the game first.")
        width = max((len(str(move)) for move in moves), default=0)
        for move, value in moves.items():
            console.print(f"  {move!s:<{width}}  {value}")


def main(arguments: list[str]) -> None:
    command = tyro.cli(
        Build | List | Probe,
        args=arguments or ["--help"],
        prog="checkers tablebase",
        description="Build, list and probe endgame tables, which hold exact results.",
        config=MARKERS,
    )
    command.run(Console(markup=False, highlight=False, emoji=False, soft_wrap=True))
