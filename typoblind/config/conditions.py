"""Conditions: `baseline`, or `mode:group`."""

import re
from dataclasses import dataclass

from typoblind.config.errors import suggest

BASELINE = "baseline"
PAPER_MODES = ("blind", "predict")
MODES = (*PAPER_MODES, "placebo", "erase")
PAPER_GROUPS = ("syntax", "morphology", "phonology", "genealogy")
IDENTITY = "language"
GROUPS = (*PAPER_GROUPS, IDENTITY)
PAPER = (BASELINE, *(f"{mode}:{group}" for mode in PAPER_MODES for group in PAPER_GROUPS))


@dataclass(frozen=True)
class Condition:
    mode: str
    group: str = ""

    @classmethod
    def parse(cls, text: str) -> "Condition":
        mode, _, group = (part.strip() for part in text.partition(":"))
        mode = mode.lower()
        if mode == BASELINE and not group:
            return cls(BASELINE)
        if mode not in MODES:
            raise ValueError(f"unknown mode in {text!r}; {suggest(mode, (BASELINE, *MODES))}")
        if not group:
            raise ValueError(f"{text!r} names no group; write for example '{mode}:syntax'")
        return cls(mode, group_name(group))

    @property
    def each(self) -> str:
        """For `blind:each(syntax)`, which stands for one condition a feature, `syntax`."""
        found = re.fullmatch(r"each *\((.+)\)", self.group, re.IGNORECASE)
        return group_name(found[1].strip()) if found else ""

    @property
    def expects_gain(self) -> bool:
        """The direction of the one-tailed test, fixed before any result is seen."""
        return self.mode == "predict"

    @property
    def reverses(self) -> bool:
        return self.mode in {"blind", "placebo"}

    @property
    def has_heads(self) -> bool:
        """Whether it trains typology heads, and so has a λ."""
        return self.reverses or self.mode == "predict"

    def __str__(self) -> str:
        return f"{self.mode}:{self.group}" if self.group else self.mode


def group_name(text: str) -> str:
    return text.lower() if text.lower() in GROUPS else text
