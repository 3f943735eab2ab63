"""Seeded rule sets and positions for the comparisons."""

from checkers_env import Rules
from tests.env.rules import plain


def random_rules(rng):
    lines = rng.choice(["diagonal", "diagonal", "orthogonal"])
    size = rng.choice([4, 6, 8, 10] if lines == "diagonal" else [6, 8])
    kings = rng.choice(["step", "fly", "fly", "fly_land_behind"])
    endings = ["none", "turkish"]
    if lines == "diagonal" and kings != "step":
        endings += ["international", "russian", "pool", "czech", "spanish"]
    return Rules(
        size=size,
        rows=rng.randint(1, size // 2 - (1 if lines == "diagonal" else 2)),
        lines=lines,
        first=rng.choice(["black", "white"]),
        men_capture_backward=rng.random() < 0.5,
        kings=kings,
        must_take_most=rng.random() < 0.5,
        captured_leave=rng.choice(["at_once", "after_turn"]),
        crowning=rng.choice(["ends_turn", "continues_as_king", "after_turn"]),
        ply_limit=rng.choice([None, 1, 7, 20, 80]),
        progress=rng.choice(["man_move", "crowning"]),
        repetition_limit=rng.choice([None, 2, 3, 4]),
        endings=rng.choice(endings),
        mirrored=lines == "diagonal" and rng.random() < 0.3,
        numbered_from=rng.choice(["black", "white"]),
        men_capture_kings=rng.random() < 0.7,
        kings_turn_back=rng.random() < 0.3,
        must_take_with_king=rng.random() < 0.3,
        must_take_most_kings=rng.random() < 0.3,
        must_take_kings_early=rng.random() < 0.3,
        giveaway=rng.random() < 0.2,
    )


def random_position(rules, rng, own, foe, kings=0.6):
    """A plain game with up to `own` pieces for the mover and `foe` for the other side."""
    side = rng.choice("wb")
    most = len(plain.start(rules)) // 2
    sides = side * min(own, most) + plain.OTHER[side] * min(foe, most)
    cells = rng.sample(list(plain.numbers(rules)), len(sides))
    pieces = {
        cell: man.upper() if rng.random() < kings or cell[0] == plain.last_row(rules, man) else man
        for cell, man in zip(cells, sides, strict=True)
    }
    return plain.Game(rules, side, pieces)


def capture_position(rules, rng):
    """A few pieces, mostly kings, to move among many: long captures with many routes."""
    while True:
        game = random_position(rules, rng, rng.randint(1, 4), rng.randint(3, rules.size + 4))
        if game.routes and game.routes[0].taken:
            return game
