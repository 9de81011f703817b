"""Language codes. A code is always ISO 639: two letters where there are two, or else three."""

from functools import cache
from typing import Any

import pycountry


def _entry(code: str) -> Any:
    for field in ("alpha_2", "alpha_3", "bibliographic"):
        if entry := pycountry.languages.get(**{field: code.strip()}):
            return entry
    return None


@cache
def find_code(text: str) -> str | None:
    """`en` for `en`, `EN` and `eng`; None for what is no code."""
    entry = _entry(text)
    return entry and str(getattr(entry, "alpha_2", entry.alpha_3))


def language_code(text: str) -> str:
    if code := find_code(text):
        return code
    named = pycountry.languages.get(name=text.strip())
    fix = f"write {find_code(named.alpha_3)!r}" if named else "write a code such as 'en' or 'wol'"
    raise ValueError(f"{text!r} is not an ISO 639 language code; {fix}")


def three_letters(code: str) -> str:
    return str(_entry(code).alpha_3)


def language_name(code: str) -> str:
    return str(_entry(code).name).split(" (")[0]
