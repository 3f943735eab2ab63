"""What users give us, on its way to a terminal or a picture."""


def printable(text: str, keep: str = "") -> str:
    """A terminal obeys control characters, and no font or SVG file can hold them."""
    return "".join(
        character if character.isprintable() or character in keep else " " for character in text
    )
