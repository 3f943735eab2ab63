"""Making user-supplied text safe to show in a terminal or a picture."""


def printable(text: str, keep: str = "") -> str:
    """Replace control characters, which terminals obey and fonts and SVG cannot hold."""
    return "".join(
        character if character.isprintable() or character in keep else " " for character in text
    )
