"""A group's features over a task's training languages."""

import random
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class Group:
    features: tuple[str, ...]
    values: tuple[tuple[int, ...], ...]
    """A row a language, a column a feature; values count from 0, and -1 is unannotated."""

    @staticmethod
    def of(columns: Mapping[str, Iterable[Hashable | None]]) -> "Group":
        """Values are numbered as they first occur, so that renaming one changes no result."""
        numbered = []
        for cells in columns.values():
            numbers: dict[Hashable, int] = {}
            numbered.append([-1 if cell is None else numbers.setdefault(cell, len(numbers)) for cell in cells])
        return Group(tuple(columns), tuple(zip(*numbered, strict=True)))

    def among(self, languages: Sequence[int]) -> "Group | None":
        """These rows, with the features that still differ among them."""
        columns = zip(*(self.values[language] for language in languages), strict=True)
        cells = {f: [None if v < 0 else v for v in column] for f, column in zip(self.features, columns, strict=True)}
        varied = {feature: column for feature, column in cells.items() if len(set(column) - {None}) > 1}
        return Group.of(varied) if varied else None

    def shuffled(self, seed: int) -> "Group | None":
        """The rows dealt anew among the languages that have any; None if every deal gives this group again."""
        generator = random.Random(seed)
        annotated = [language for language, row in enumerate(self.values) if max(row) >= 0]
        for _ in range(1000):
            # Sorting by `random()`, whose sequence Python promises to keep, as it does not that of `shuffle`.
            source = dict(zip(annotated, sorted(annotated, key=lambda _: generator.random()), strict=True))
            group = self.among([source.get(language, language) for language in range(len(self.values))])
            if group and sorted(zip(*group.values, strict=True)) != sorted(zip(*self.values, strict=True)):
                return group
        return None

    def basis(self) -> NDArray[np.float64]:
        """Orthonormal columns that span what the features tell about a language. A gap tells nothing."""
        values_LF = np.array(self.values)
        ones_LFV = values_LF[:, :, None] == np.arange(values_LF.max() + 1)
        known_LF1 = values_LF[:, :, None] >= 0
        centred_LFV = known_LF1 * (ones_LFV - ones_LFV.sum(0) / known_LF1.sum(0))
        vectors, sizes, _ = np.linalg.svd(centred_LFV.reshape(len(values_LF), -1), full_matrices=False)
        return np.asarray(vectors[:, sizes > 1e-8], dtype=np.float64)

    @property
    def rank(self) -> int:
        return int(self.basis().shape[1])

    @property
    def is_identity(self) -> bool:
        """At full rank, whatever is linear in the language is linear in the features."""
        return self.rank == len(self.values) - 1
