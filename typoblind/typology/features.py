"""Features as any source gives them."""

from dataclasses import dataclass, field

FAMILY = "family"
UNKNOWN = {"", "?"}


@dataclass(frozen=True)
class Features:
    """A source's features for the languages of a sweep."""

    values: dict[str, dict[str, str]] = field(default_factory=dict)
    """By feature, then by language. An unannotated cell is absent. The family is the feature `FAMILY`."""
    areas: dict[str, list[str]] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    """What the source calls each language."""
