"""Language codes. A code is always ISO 639: two letters where there are two, or else three."""

import re
from functools import cache
from typing import Any

import pycountry

_PRIVATE = re.compile("q[a-t][a-z]")  # ISO 639 leaves these to languages that have no code
# A macrolanguage's written standard, which is how most data sets list it.
_STANDARD = {
    "ar": "arb", "az": "azj", "et": "ekk", "fa": "pes", "lv": "lvs", "mg": "plt", "mn": "khk", "ms": "zsm",
    "ne": "npi", "no": "nob", "or": "ory", "sq": "als", "sw": "swh", "uz": "uzn", "yi": "ydd", "zh": "cmn",
}  # fmt: skip


def _entry(code: str) -> Any:
    for field in ("alpha_2", "alpha_3", "bibliographic"):
        if entry := pycountry.languages.get(**{field: code}):
            return entry
    return None


@cache
def find_code(text: str) -> str | None:
    """`en` for `en`, `EN` and `eng`; None for what is no code."""
    text = text.strip().lower()
    if _PRIVATE.fullmatch(text):
        return text
    entry = _entry(text)
    return entry and str(getattr(entry, "alpha_2", entry.alpha_3))


def language_code(text: str) -> str:
    if code := find_code(text):
        return code
    named = pycountry.languages.get(name=text.strip())
    fix = f"write {find_code(named.alpha_3)!r}" if named else "write a code such as 'en' or 'wol'"
    raise ValueError(f"{text!r} is not an ISO 639 language code; {fix}")


def three_letters(code: str) -> str:
    return str(entry.alpha_3) if (entry := _entry(code)) else code


def spellings(code: str) -> list[str]:
    """The codes that others' data may hold a language under, the closest first."""
    return list(dict.fromkeys([code, three_letters(code), _STANDARD.get(code, code)]))


def language_name(code: str) -> str:
    return str(entry.name).split(" (")[0] if (entry := _entry(code)) else "private use"
