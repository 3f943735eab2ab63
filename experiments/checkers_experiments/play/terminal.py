"""A game in the terminal."""

from collections.abc import Callable

from rich.console import Console
from rich.text import Text

from checkers_agents.runtime.paths import user_path
from checkers_env import Board, Piece, write_pdn
from checkers_env.options import unknown_name
from checkers_env.rules import Color, opposite
from checkers_experiments.analysis.positions import board_after
from checkers_experiments.play.draws import answer_offer
from checkers_experiments.play.games import unfinished
from checkers_experiments.play.lineup import Lineup
from checkers_experiments.play.records import played_game
from checkers_experiments.play.roster import Roster
from checkers_experiments.user_text import printable

_HELP = """\
Type a move, such as {example}. For a multi-jump, the first and last squares are enough.
  moves      list the legal moves      hint    ask your opponent to suggest a move
  undo       take back your last move  flip    flip the board
  draw       offer a draw              resign  resign the game
  fen        print the position        pdn     print the game
  save FILE  write the game to a new PDN file
  help       show these commands       quit    exit"""
_LIGHT, _DARK, _MOVED = "#e3c9a0", "#a9784e", "#9a9a45"
_DISCS = {"black": "bold #ffffff on #000000", "white": "bold #000000 on #ffffff"}


class TerminalGame:
    def __init__(self, roster: Roster, lineup: Lineup, console: Console) -> None:
        self._roster, self._seats, self._console = roster, lineup.seats, console
        self._board = lineup.start.copy()
        self._person = next((c for c in self._board.rules.colors if c not in self._seats), None)
        self._flipped = self._person == "black"
        self._recorded: str | None = None  # the game as it was last printed or saved
        self._commands: dict[str, Callable[[], None]] = {
            "moves": lambda: self._say(" ".join(map(str, unfinished(self._board).legal_moves()))),
            "hint": self._hint,
            "undo": self._undo,
            "flip": self._flip,
            "draw": self._offer_draw,
            "resign": self._resign,
            "fen": lambda: self._say(self._board.fen()),
            "pdn": self._show_record,
            "help": self._help,
        }

    def play(self) -> None:
        """Until the person quits or the input ends. Two agents play to the end of the game."""
        try:
            self._take_turns()
        finally:  # also after Ctrl-C or an agent's failure, or the game would be lost
            if (self._board.moves or not self._person) and self._record() != self._recorded:
                self._show_record()

    def _take_turns(self) -> None:
        names = self._names()
        self._say(
            ", ".join(f"{c.title()}: {names.get(c, 'you')}" for c in self._board.rules.colors)
        )
        if self._person:
            self._help()
        self._show()
        while True:
            while not self._board.outcome() and self._board.turn in self._seats:
                self._let_agent_move()
            if not self._person:
                return
            over = self._board.outcome()
            try:
                line = input("undo, save FILE or quit> " if over else f"{self._person.title()}> ")
            except EOFError:
                self._say("")
                return
            if line.strip().lower() in ("quit", "exit", "q"):
                return
            try:
                self._obey(line.strip())
            except (ValueError, OSError) as error:
                self._say(str(error))

    def _obey(self, line: str) -> None:
        word, _, rest = line.partition(" ")
        if word.lower() == "save":
            self._save(rest.strip())
        elif line.lower() in self._commands:
            self._commands[line.lower()]()
        elif any(map(str.isdigit, line)):
            unfinished(self._board).push(line)
            self._show()
        elif line:
            raise ValueError(unknown_name("command", line[:40], [*self._commands, "save", "quit"]))

    def _let_agent_move(self) -> None:
        seat = self._seats[self._board.turn]
        if move := self._roster.choose(seat, self._board):
            self._say(f"\n{seat} plays {self._board.push(move)}")
        else:
            self._board.resign()
        self._show()

    def _hint(self) -> None:
        board = unfinished(self._board)
        move = self._roster.choose(self._seats[opposite(board.turn)], board)
        self._say(f"Try {move}" if move else "Your opponent would resign in this position")

    def _undo(self) -> None:
        board, outcome = self._board, self._board.outcome()
        if outcome and outcome.reason in ("resignation", "agreement"):
            plies = 0  # only the ending is taken back
        else:
            plies = 2 if board.turn == self._person else 1
        if len(board.moves) < plies:
            raise ValueError("you have no move to take back")
        self._board = board_after(board.root(), *board.moves[: len(board.moves) - plies])
        self._show()

    def _flip(self) -> None:
        self._flipped = not self._flipped
        self._show()

    def _offer_draw(self) -> None:
        board = unfinished(self._board)
        color = opposite(board.turn)
        answer = answer_offer(self._roster, self._seats[color], board, color)
        self._say(
            f"{color.title()} {'accepts' if answer.accepted else 'declines'}: {answer.reason}"
        )
        if answer.accepted:
            board.agree_draw()
            self._say(str(board.outcome()))

    def _resign(self) -> None:
        unfinished(self._board).resign(self._person)
        self._say(str(self._board.outcome()))

    def _save(self, name: str) -> None:
        if not name:
            raise ValueError("save needs a file name, for example: save game.pdn")
        path = user_path(name)
        if path.exists():
            raise ValueError(f"{path} already exists; choose another name")
        write_pdn(path, played_game(self._board, self._names()))
        self._recorded = self._record()
        self._say(f"Saved to {path}")

    def _help(self) -> None:
        board = self._board
        if board.turn != self._person or not board.legal_moves():
            board = Board(board.rules)
            if board.turn != self._person:
                board.push(board.legal_moves()[0])
        self._say(_HELP.format(example=next(iter(board.legal_moves()), "9-13")))

    def _names(self) -> dict[Color, str]:
        return {color: str(seat) for color, seat in self._seats.items()}

    def _show(self) -> None:
        self._console.print(board_picture(self._board, self._flipped, _has_colour(self._console)))
        self._say(str(self._board.outcome() or f"{self._board.turn.title()} to move"))

    def _show_record(self) -> None:
        self._recorded = self._record()
        self._say(f"\n{self._recorded}")

    def _record(self) -> str:
        return played_game(self._board, self._names()).text()

    def _say(self, text: str) -> None:
        self._console.print(Text(printable(text, keep="\n")), soft_wrap=True)


def board_picture(board: Board, flipped: bool, colour: bool) -> Text:
    """Each square has its name, so that a move can be typed from what is seen.

    Without colour, b and w are men, and B and W are kings.
    """
    geometry, pieces = board.rules.geometry, board.pieces()
    moved = board.moves[-1].path if board.moves else ()
    order = range(geometry.size)[:: -1 if flipped else 1]
    picture = Text(no_wrap=True)
    for row in order:
        names, marks = Text(), Text()
        for column in order:
            square = geometry.square_at(row, column)
            name, piece = geometry.name(square) if square else "", pieces.get(square or 0)
            if not colour:
                names.append(f"{name:>3}:{_letter(piece)}" if square else " " * 5)
                continue
            shade = _DARK if geometry.is_dark(row, column) else _LIGHT
            ground = f"on {_MOVED if square in moved else shade}"
            names.append(f"{name:<5}", f"#4a2f18 {ground}")
            marks.append(Text.assemble(" ", _disc(piece), " ", style=ground))
        for line in (names, marks) if colour else (names,):
            picture.append("\n").append(line)
    return picture


def _letter(piece: Piece | None) -> str:
    return "." if not piece else piece.color[0].upper() if piece.king else piece.color[0]


def _disc(piece: Piece | None) -> Text:
    if not piece:
        return Text("   ")
    return Text("(K)" if piece.king else "( )", _DISCS[piece.color])


def _has_colour(console: Console) -> bool:
    return console.color_system in ("256", "truecolor") and not console.no_color
