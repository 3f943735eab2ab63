"""`checkers perft`: count the leaves of the game tree."""

import time
from dataclasses import dataclass
from typing import Annotated

import tyro
from rich.console import Console

from checkers_env import Board, perft, variant_name
from checkers_env.counting import MAX_PERFT_DEPTH, perft_by_move
from checkers_experiments.cli.arguments import read_options


@dataclass
class Options:
    """Count the ways to play each number of whole turns, on one core, with draws ignored."""

    depth: Annotated[int, tyro.conf.Positional, tyro.conf.arg(metavar="DEPTH")] = 8
    """The last depth to count."""
    variant: str = "american"
    """A rule set, such as russian or german:crowning=ends_turn."""
    fen: str | None = None
    """The position to count from, in place of the start."""
    merge_routes: bool = False
    """Count captures with the same ends and the same effect once."""
    divide: bool = False
    """Also split the last count by first move."""


def main(arguments: list[str]) -> None:
    options = read_options(Options, "perft", arguments)
    if not 1 <= options.depth <= MAX_PERFT_DEPTH:
        raise ValueError(f"depth must be from 1 to {MAX_PERFT_DEPTH}, not {options.depth}")
    variant, fen = options.variant, options.fen
    board = Board(variant) if fen is None else Board.from_fen(fen, variant)
    perft(board, 1)  # so that no timing includes loading the kernel

    console = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
    routes = "merged" if options.merge_routes else "counted"
    console.print(f"{variant_name(board.rules)}, routes {routes}\n{board.fen()}\n")
    _print_depths(console, board, options)
    if options.divide:
        _print_moves(console, board, options)


def _print_depths(console: Console, board: Board, options: Options) -> None:
    """Row by row, since the last may take long."""
    console.print(f"depth {'leaves':>17} {'seconds':>9} {'leaves/s':>13}", style="bold")
    for depth in range(1, options.depth + 1):
        started = time.perf_counter()
        leaves = perft(board, depth, options.merge_routes)
        seconds = max(time.perf_counter() - started, 1e-9)
        console.print(f"{depth:>5} {leaves:>17,} {seconds:>9.3f} {leaves / seconds:>13,.0f}")


def _print_moves(console: Console, board: Board, options: Options) -> None:
    shares = perft_by_move(board, options.depth, options.merge_routes)
    width = max([5, *(len(str(move)) for move in shares)])
    console.print(f"\n{'move':<{width}} {'leaves':>17}", style="bold")
    for move, leaves in shares.items():
        console.print(f"{move!s:<{width}} {leaves:>17,}")
