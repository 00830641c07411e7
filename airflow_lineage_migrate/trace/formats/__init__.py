"""The ways in which an answer is written out."""

ALWAYS_UNSEEN = "Consumers outside this repository may exist: other repositories, BI tools and ad hoc queries."


def printable(text: object) -> str:
    """Names come from users' files, and must not move a terminal's cursor or start a new line."""
    return "".join(letter if letter.isprintable() else " " for letter in str(text))
