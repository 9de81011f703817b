"""Differences from the baseline by language and by family."""

from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np
import pandas as pd

from typoblind.analysis.compare import Cells, Parts, frame, paired
from typoblind.analysis.significance import paired_test
from typoblind.results.schema import Part, Result

_SPLIT_UP = "Indo-European"  # it holds nearly half of the forty languages


def family_of(part: Part, language: str) -> str:
    family = part.families.get(language, "Unknown")
    return f"IE: {part.genera[language]}" if family == _SPLIT_UP and language in part.genera else family


def by_family(part: Part, languages: Iterable[str]) -> list[str]:
    """Related languages side by side, the largest family first."""
    sizes = Counter(part.families.values())

    def place(language: str) -> tuple[int, str, str, str]:
        family = part.families.get(language, "")
        return -sizes[family], family, part.genera.get(language, ""), language

    return sorted(languages, key=place)


def _scores(result: Result) -> dict[str, float]:
    return {score.language: score.score for score in result.scores if score.split == "test"}


def differences(cells: Cells, parts: Parts, *, families: bool) -> pd.DataFrame:
    """A row for each condition and family or language. The intervals are not corrected for their number."""
    rows = []
    for cell, runs in cells.items():
        pairs = paired(runs, cells.get(cell.baseline, {})) if cell != cell.baseline else []
        if not pairs:
            continue
        part, scores = parts[cell.task, cell.variant], [(_scores(a), _scores(b)) for a, b in pairs]
        members = defaultdict(list)
        for language in by_family(part, scores[0][0]):
            members[family_of(part, language) if families else language].append(language)
        for name, languages in members.items():
            by_seed = np.mean([[ours[code] - theirs[code] for code in languages] for ours, theirs in scores], axis=1)
            test = paired_test(by_seed, expects_gain=cell.parsed.expects_gain)
            beside = len(languages) if families else family_of(part, name)
            rows.append([*cell, name, beside, test.seeds, test.difference, test.ci_low, test.ci_high])
    names = ["family", "languages"] if families else ["language", "family"]
    return frame(rows, [*names, "seeds", "difference", "ci_low", "ci_high"])
