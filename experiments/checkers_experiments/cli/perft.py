"""`checkers perft`: count the leaves of the game tree."""

import time
from typing import Annotated

import tyro
from rich.console import Console

from checkers_env import Board, perft, variant_name
from checkers_env.counting import MAX_PERFT_DEPTH, perft_by_move
from checkers_experiments.cli.arguments import command_options, read_options


@command_options
class Options:
    """Count the leaves of the game tree at each depth, to test and time the move generator.

    One level of depth is a whole move. The count runs on one core, and ignores the draw rules.
    """

    depth: Annotated[int, tyro.conf.Positional, tyro.conf.arg(metavar="DEPTH")] = 8
    """The greatest depth to count."""
    variant: str = "american"
    """The rule set, such as russian or german:crowning=ends_turn."""
    fen: str | None = None
    """Count from this position, instead of the start position."""
    merge_routes: bool = False
    """Count captures once if they differ only in their route, with the same start, end and
    effect."""
    divide: bool = False
    """Also show the count at the greatest depth for each first move."""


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
