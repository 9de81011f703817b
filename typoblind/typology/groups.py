"""Chooses a group's features for a set of training languages."""

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from typoblind.config.conditions import PAPER_GROUPS
from typoblind.config.errors import UserError, suggest
from typoblind.config.runs import Group
from typoblind.config.settings import Typology
from typoblind.typology.features import FAMILY, Features
from typoblind.typology.table import read_features
from typoblind.typology.wals import read_wals

AREAS = {"syntax": "Word Order", "morphology": "Morphology", "phonology": "Phonology"}


class Catalogue:
    """The user's table and WALS. A feature in both is taken from the table."""

    def __init__(self, settings: Typology, data: Path | None, languages: Sequence[str]) -> None:
        def default(name: str) -> Path | None:
            return data / name if data and (data / name).exists() else None

        self._settings = settings
        self._languages = languages
        self._wals_folder = settings.wals or default("wals")
        table = settings.table or default("features.csv")
        self._table = read_features(table) if table else Features()

    @cached_property
    def _wals(self) -> Features:
        return read_wals(self._wals_folder, self._languages) if self._wals_folder else Features()

    def _values(self, feature: str) -> dict[str, str] | None:
        return self._table.values[feature] if feature in self._table.values else self._wals.values.get(feature)

    def family(self, language: str) -> str | None:
        return (self._values(FAMILY) or {}).get(language)

    def group(self, name: str, trained: Sequence[str]) -> Group:
        """Features with two or more values among `trained`; an area's must also cover enough of them.

        The paper takes those "annotated for all languages", but WALS has none for all 40.
        """
        features, coverage = self._candidates(name)
        columns = {}
        for feature in features:
            values = self._values(feature)
            if values is None:
                raise UserError(f"group {name!r}: no feature {feature!r}; {suggest(feature, self._known())}")
            cells = [values.get(language) for language in trained]
            # Numbered as they first occur, so that renaming a value changes no result.
            occurring = list(dict.fromkeys(cell for cell in cells if cell is not None))
            if len(occurring) > 1 and len(cells) - cells.count(None) >= coverage * len(cells):
                columns[feature] = [-1 if cell is None else occurring.index(cell) for cell in cells]
        if not columns:
            raise UserError(
                f"group {name!r} has no feature that is annotated for enough of the training languages "
                f"({', '.join(trained)}) and differs among them; add languages or choose another group"
            )
        return Group(tuple(columns), tuple(zip(*columns.values(), strict=True)))

    def _candidates(self, name: str) -> tuple[Sequence[str], float]:
        for own, features in self._settings.groups.items():
            if own.lower() == name.lower():
                return features, 0.0
        if name == "genealogy" and self._values(FAMILY) is not None:
            return [FAMILY], 0.0
        if name in PAPER_GROUPS:
            if not self._wals_folder:
                raise UserError(
                    f"group {name!r} needs WALS; put its CLDF files in the data folder's wals/, "
                    f"or list the group's features under typology.groups"
                )
            return self._wals.areas.get(AREAS[name], []), self._settings.coverage
        if self._values(name) is not None:
            return [name], 0.0
        known = [*PAPER_GROUPS, *self._settings.groups, *self._known()]
        raise UserError(f"conditions: no group or feature {name!r}; {suggest(name, known)}")

    def _known(self) -> list[str]:
        return [*self._table.values, *self._wals.values]
