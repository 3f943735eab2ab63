"""Game records in Portable Draughts Notation. docs/pdn.md is the manual."""

from checkers_env.pdn.arrays import GameArrays, games_to_arrays
from checkers_env.pdn.game import PdnGame
from checkers_env.pdn.notes import Annotation, Comment, Variation
from checkers_env.pdn.openings import read_openings
from checkers_env.pdn.reading import read_pdn
from checkers_env.pdn.writing import write_pdn

__all__ = [
    "Annotation",
    "Comment",
    "GameArrays",
    "PdnGame",
    "Variation",
    "games_to_arrays",
    "read_openings",
    "read_pdn",
    "write_pdn",
]
