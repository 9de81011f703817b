"""Gathers a sweep's features from their sources, and chooses a group's for a set of training languages."""

import fnmatch
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from typoblind.config.conditions import GROUPS, IDENTITY, PAPER_GROUPS
from typoblind.config.errors import UserError, suggest
from typoblind.config.groups import Group
from typoblind.config.settings import Typology
from typoblind.typology.cldf import read_cldf
from typoblind.typology.features import FAMILY, GENUS, Features
from typoblind.typology.table import read_features, read_groups
from typoblind.typology.wals import AREAS, ENTRIES, download_wals


class Catalogue:
    """The user's table and WALS. A feature in both is taken from the table."""

    def __init__(self, settings: Typology, data: Path | None, languages: Sequence[str]) -> None:
        def default(name: str) -> Path | None:
            return data / name if data and (data / name).exists() else None

        self._settings = settings
        self._languages = languages
        self._wals_folder = settings.wals or default("wals")
        self._table_path = settings.table or default("features.csv")
        self._groups = read_groups(settings.groups_file) if settings.groups_file else {}
        self._groups |= {name.lower(): list(features) for name, features in settings.groups.items()}

    def need_wals(self) -> None:
        """WALS is downloaded only for a sweep that needs it."""
        if not self._wals_folder:
            self._wals_folder = download_wals()
            self.__dict__.pop("_wals", None)

    @cached_property
    def _wals(self) -> Features:
        if not self._wals_folder:
            return Features()
        ids = {code: self._settings.ids.get(code) or ENTRIES.get(code, ()) for code in self._languages}
        wals = read_cldf(self._wals_folder, ids)
        for code, given in self._settings.ids.items():
            matched = wals.glottocodes.get(code) in given or any(f"({i})" in wals.names.get(code, "") for i in given)
            if code in ids and not matched and not self._table_is_cldf:
                raise UserError(f"typology.ids.{code}: WALS has no entry {given[0]!r}; look it up in languages.csv")
        return wals

    @property
    def _table_is_cldf(self) -> bool:
        return bool(self._table_path and (self._table_path.is_dir() or self._table_path.suffix == ".json"))

    @cached_property
    def _table(self) -> Features:
        if not self._table_path:
            return Features()
        if not self._table_is_cldf:
            return read_features(self._table_path)
        ids = {code: [*self._settings.ids.get(code, ()), *ENTRIES.get(code, ())[1:]] for code in self._languages}
        table = read_cldf(self._table_path, ids)
        if unmatched := [code for code in self._languages if not (ids[code] or code in table.names)]:
            # Grambank has no ISO codes, so WALS lends its Glottocodes. Its ids mean nothing elsewhere.
            try:
                self.need_wals()
            except UserError as error:
                raise UserError(f"{unmatched[0]} needs its Glottocode under typology.ids, since {error}") from error
            lent = {code: [self._wals.glottocodes[code]] for code in unmatched if code in self._wals.glottocodes}
            table = read_cldf(self._table_path, ids | lent)
        return table

    @property
    def features(self) -> dict[str, dict[str, str]]:
        table = self._table  # which may fetch WALS
        merged = self._wals.values | table.values
        for feature in (FAMILY, GENUS):  # an empty column would hide the other source's
            if feature in merged and not merged[feature]:
                merged[feature] = self._wals.values.get(feature, {})
        return merged

    @property
    def has_wals(self) -> bool:
        return bool(self._wals_folder)

    def structural(self) -> list[dict[str, str]]:
        """WALS's features, or without WALS the table's, less genealogy."""
        source = self._wals if self.has_wals else self._table
        return [values for feature, values in source.values.items() if feature not in {FAMILY, GENUS}]

    def entry(self, language: str) -> str:
        """What the sources call a language."""
        return ", ".join(filter(None, (source.names.get(language) for source in (self._wals, self._table))))

    def group(self, name: str, trained: Sequence[str]) -> Group:
        """Features with two or more values among `trained`; an area's must also cover enough of them.

        The paper takes those "annotated for all languages", but WALS has none for all 40.
        """
        candidates, coverage = self._candidates(name, trained)
        columns = {}
        for feature, values in candidates.items():
            cells = [values.get(language) for language in trained]
            if len(set(cells) - {None}) > 1 and len(cells) - cells.count(None) >= coverage * len(cells):
                columns[feature] = cells
        if not columns:
            raise UserError(
                f"group {name!r} has no feature that is annotated for enough of the training languages "
                f"({', '.join(trained)}) and differs among them; add languages or choose another group"
            )
        return Group.of(columns)

    def _candidates(self, name: str, trained: Sequence[str]) -> tuple[dict[str, dict[str, str]], float]:
        if name.lower() in self._groups:
            return {k: v for feature in self._groups[name.lower()] for k, v in self._find(feature, name).items()}, 0.0
        if name == IDENTITY:
            return {IDENTITY: {language: language for language in trained}}, 0.0
        if name in PAPER_GROUPS and (name in AREAS or FAMILY not in self.features):
            self.need_wals()
        if name in AREAS:
            features = self.features
            return {f: features[f] for f in self._wals.areas.get(AREAS[name], [])}, self._settings.coverage
        return self._find(FAMILY if name == "genealogy" else name, None), 0.0

    def _find(self, pattern: str, group: str | None) -> dict[str, dict[str, str]]:
        """A feature by its id in any case, or all that match a pattern such as `GB0*`."""
        features = self.features
        if pattern in features:
            return {pattern: features[pattern]}
        if found := {f: values for f, values in features.items() if fnmatch.fnmatchcase(f.lower(), pattern.lower())}:
            return found
        if not self.has_wals and pattern[:1].isdecimal():  # as WALS's ids do
            self.need_wals()
            return self._find(pattern, group)
        if group:
            raise UserError(f"group {group!r}: no feature {pattern!r}; {suggest(pattern, features)}")
        known = [*GROUPS, *self._groups, *features]
        raise UserError(f"conditions: no group or feature {pattern!r}; {suggest(pattern, known)}")
