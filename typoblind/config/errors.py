"""Mistakes that the user can mend."""

import difflib
from collections.abc import Iterable


class UserError(Exception):
    """One line that names the cause and the fix. The command line prints it and exits with status 2."""


def suggest(word: str, choices: Iterable[str]) -> str:
    """The end of a message about an unknown word: the nearest choice, or else the choices."""
    known = {choice.lower(): choice for choice in choices}
    if nearest := difflib.get_close_matches(word.lower(), known, n=1):
        return f"did you mean {known[nearest[0]]!r}?"
    return "use one of " + ", ".join(list(known.values())[:20]) + (", …" if len(known) > 20 else "")
