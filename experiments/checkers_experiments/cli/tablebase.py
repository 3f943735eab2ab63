"""`checkers tablebase`: build, list and probe endgame tables."""

import json
from dataclasses import asdict, dataclass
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


@dataclass
class Build:
    """Build a rule set's tables, or check and mend them if they exist."""

    variant: str = "american"
    """A rule set, such as russian or german:crowning=ends_turn."""
    pieces: int | None = None
    """The most pieces on the board. By default 4, or 3 in Turkish."""
    distances: int | None = None
    """The most pieces for which wins have a length. By default all, or 4 in the largest tables."""
    threads: int | None = None
    """By default one for each core."""

    def run(self, console: Console) -> None:
        try:
            tables = Tablebase.open(
                self.variant, self.pieces, distances=self.distances, threads=self.threads
            )
        except KeyboardInterrupt:
            raise KeyboardInterrupt("The same command goes on from the finished slices.") from None
        size = megabytes(tables.path.stat().st_size)
        console.print(f"{variant_name(tables.rules)}, up to {tables.pieces} pieces: {size}")
        within = f" with up to {tables.distances} pieces" * (tables.distances < tables.pieces)
        console.print(f"Longest win{within}: {tables.longest_win()} plies\n{tables.path}")


@dataclass
class List:
    """Show the tables in the cache folder, which CHECKERS_TABLEBASES overrides."""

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


@dataclass
class Probe:
    """Give the exact value of a position and of each move, building the tables that it needs."""

    fen: Annotated[str, tyro.conf.Positional, tyro.conf.arg(metavar="FEN")]
    """The position, as in W:WK19,K23:B12,K28."""
    variant: str = "american"
    """A rule set, such as russian or german:crowning=ends_turn."""
    json: bool = False
    """Print one JSON object."""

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
            console.print("A draw by the count of moves may come first.")
        width = max((len(str(move)) for move in moves), default=0)
        for move, value in moves.items():
            console.print(f"  {move!s:<{width}}  {value}")


def main(arguments: list[str]) -> None:
    command = tyro.cli(
        Build | List | Probe,
        args=arguments or ["--help"],
        prog="checkers tablebase",
        description="Exact results of endgames.",
        config=[tyro.conf.FlagCreatePairsOff],
    )
    command.run(Console(markup=False, highlight=False, emoji=False, soft_wrap=True))
