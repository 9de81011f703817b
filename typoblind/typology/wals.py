"""Reads WALS from its CLDF files (Dryer & Haspelmath 2013)."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from typoblind.config.errors import UserError
from typoblind.config.files import read_table
from typoblind.config.languages import three_letters
from typoblind.typology.features import FAMILY, UNKNOWN, Features

# One ISO code can match many WALS entries, or none. Arabic is Modern Standard, as the corpora are.
WALS_IDS = {
    "af": "afr", "ar": "ams", "bg": "bul", "bn": "ben", "de": "ger", "el": "grk", "en": "eng", "es": "spa",
    "et": "est", "eu": "bsq", "fa": "prs", "fi": "fin", "fr": "fre", "he": "heb", "hi": "hin", "hu": "hun",
    "id": "ind", "it": "ita", "ja": "jpn", "jv": "jav", "ka": "geo", "kk": "kaz", "ko": "kor", "ml": "mym",
    "mr": "mhi", "ms": "mly", "my": "brm", "nl": "dut", "pt": "por", "ru": "rus", "sw": "swa", "ta": "tml",
    "te": "tel", "th": "tha", "tl": "tag", "tr": "tur", "ur": "urd", "vi": "vie", "yo": "yor", "zh": "mnd",
}  # fmt: skip


def _rows(path: Path, *needed: str) -> list[dict[str, str]]:
    table = read_table(path, "ID")
    if missing := [column for column in needed if column not in table.header]:
        raise UserError(f"{path}:1: no column {missing[0]}; use the CLDF files as they were released")
    return [dict(zip(table.header, cells, strict=True)) for _, cells in table.rows]


def read_wals(folder: Path, languages: Iterable[str]) -> Features:
    folder = folder / "cldf" if (folder / "cldf").is_dir() else folder
    entries = _rows(folder / "languages.csv", "Name", "ISO639P3code", "Family")
    found = {language: entry for language in languages if (entry := _entry(language, entries))}
    language_of = {entry["ID"]: language for language, entry in found.items()}

    parameters = _rows(folder / "parameters.csv")
    values: dict[str, dict[str, str]] = {parameter["ID"]: {} for parameter in parameters}
    for row in _rows(folder / "values.csv", "Language_ID", "Parameter_ID", "Value"):
        if row["Language_ID"] in language_of and row["Value"] not in UNKNOWN:
            values.setdefault(row["Parameter_ID"], {})[language_of[row["Language_ID"]]] = row["Value"]
    # Release 2020 gives isolates no family, which must not make them one.
    values[FAMILY] = {language: entry["Family"] or entry["Name"] for language, entry in found.items()}
    names = {language: f"{entry['Name']} ({entry['ID']})" for language, entry in found.items()}
    return Features(values, _areas(folder, parameters), names)


def _entry(language: str, entries: list[dict[str, str]]) -> dict[str, str] | None:
    if language in WALS_IDS:
        matches = [entry for entry in entries if entry["ID"] == WALS_IDS[language]]
    else:
        code = three_letters(language)
        matches = [entry for entry in entries if entry["ISO639P3code"] == code]
    if len(matches) > 1:
        names = ", ".join(f"{entry['ID']} ({entry['Name']})" for entry in matches)
        raise UserError(f"{language} matches several WALS entries: {names}; give its features in a table")
    return matches[0] if matches else None


def _areas(folder: Path, parameters: list[dict[str, str]]) -> dict[str, list[str]]:
    """Release 2020 names a feature's area; later ones link to it through the chapter."""
    chapters = {}
    if parameters and "Chapter_ID" in parameters[0]:
        names = {area["ID"]: area["Name"] for area in _rows(folder / "areas.csv", "Name")}
        chapters = {row["ID"]: names.get(row["Area_ID"], "") for row in _rows(folder / "chapters.csv", "Area_ID")}
    areas = defaultdict(list)
    for parameter in parameters:
        areas[parameter.get("Area") or chapters.get(parameter.get("Chapter_ID", ""), "")].append(parameter["ID"])
    return dict(areas)
