"""Reads a CLDF StructureDataset, such as WALS or Grambank."""

import json
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from typoblind.config.errors import UserError
from typoblind.config.languages import spellings
from typoblind.config.reading import read_table, read_text
from typoblind.typology.features import FAMILY, GENUS, UNKNOWN, Features

Row = dict[str, str]
_TABLES = {"LanguageTable": "languages.csv", "ParameterTable": "parameters.csv", "ValueTable": "values.csv"}


def _rows(path: Path, *needed: str) -> Iterator[tuple[int, Row]]:
    table = read_table(path, needed[0])
    if missing := [column for column in needed if column not in table.header]:
        raise UserError(f"{path}:1: no column {missing[0]}; use the CLDF files as they were released")
    return ((line, dict(zip(table.header, cells, strict=True))) for line, cells in table.rows)


def _paths(place: Path) -> dict[str, Path]:
    """The tables of a folder, or of the metadata file in it."""
    folder = place.parent if place.is_file() else place / "cldf" if (place / "cldf").is_dir() else place
    paths = {kind: folder / name for kind, name in _TABLES.items()}
    for metadata in [place] if place.is_file() else sorted(folder.glob("*metadata.json"))[:1]:
        try:
            tables = json.loads(read_text(metadata))["tables"]
            paths |= {str(table.get("dc:conformsTo")).rpartition("#")[2]: folder / table["url"] for table in tables}
        except (ValueError, LookupError, TypeError):
            raise UserError(f"{metadata}:1: not CLDF metadata; use the file as it was released") from None
    return paths


def read_cldf(place: Path, ids: Mapping[str, Sequence[str]]) -> Features:
    """`ids` holds, for each language, the ids and Glottocodes to try before its ISO code."""
    paths = _paths(place)
    entries = [row for _, row in _rows(paths["LanguageTable"], "ID")]
    found = {code: entry for code, tried in ids.items() if (entry := _entry(code, tried, entries, place))}
    languages_of = defaultdict(list)
    for language, entry in found.items():
        languages_of[entry["ID"]].append(language)

    has_parameters = paths["ParameterTable"].exists()
    parameters = [row for _, row in _rows(paths["ParameterTable"], "ID")] if has_parameters else []
    cells: dict[str, dict[str, set[str]]] = {parameter["ID"]: {} for parameter in parameters}
    for _, row in _rows(paths["ValueTable"], "Language_ID", "Parameter_ID"):
        if row["Language_ID"] in languages_of and (value := row.get("Value") or row.get("Code_ID", "")) not in UNKNOWN:
            for language in languages_of[row["Language_ID"]]:
                cells.setdefault(row["Parameter_ID"], {}).setdefault(language, set()).add(value)
    # Some data sets give a language several values of a feature. Together they are a value of their own.
    values = {feature: {code: "+".join(sorted(cell)) for code, cell in of.items()} for feature, of in cells.items()}

    names = {language: entry.get("Name") or entry["ID"] for language, entry in found.items()}
    for feature, columns in ((FAMILY, ("Family", "Family_name")), (GENUS, ("Genus",))):
        for column in columns:
            if entries and column in entries[0]:
                # Isolates often have no family, and WALS files creoles under `other`. Neither makes them one family.
                values[feature] = {c: names[c] if e[column] in {"", "other"} else e[column] for c, e in found.items()}
    return Features(
        values,
        _areas(paths["ValueTable"].parent, parameters),
        {language: f"{names[language]} ({entry['ID']})" for language, entry in found.items()},
        {language: entry["Glottocode"] for language, entry in found.items() if entry.get("Glottocode")},
    )


def _entry(language: str, ids: Sequence[str], entries: list[Row], place: Path) -> Row | None:
    keys = [(column, name) for name in ids for column in ("ID", "Glottocode", "Language_level_ID")]
    for column, name in (*keys, *(("ISO639P3code", code) for code in spellings(language))):
        matches = [entry for entry in entries if entry.get(column) == name]
        if len(matches) > 1:
            names = ", ".join(f"{entry['ID']} ({entry.get('Name', '')})" for entry in matches)
            raise UserError(f"{place}: {language} matches {names}; name one under typology.ids.{language}")
        if matches:
            return matches[0]
    return None


def _areas(folder: Path, parameters: list[Row]) -> dict[str, list[str]]:
    """WALS 2020 names a feature's area; later releases link to it through the chapter."""
    chapters = {}
    if parameters and "Chapter_ID" in parameters[0]:
        names = {area["ID"]: area["Name"] for _, area in _rows(folder / "areas.csv", "ID", "Name")}
        rows = _rows(folder / "chapters.csv", "ID", "Area_ID")
        chapters = {row["ID"]: names.get(row["Area_ID"], "") for _, row in rows}
    areas = defaultdict(list)
    for parameter in parameters:
        areas[parameter.get("Area") or chapters.get(parameter.get("Chapter_ID", ""), "")].append(parameter["ID"])
    return dict(areas)
