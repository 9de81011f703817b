"""Features as any source gives them."""

from dataclasses import dataclass, field

FAMILY = "family"
GENUS = "genus"
UNKNOWN = {"", "?"}


@dataclass(frozen=True)
class Features:
    """A source's features for the languages of a sweep."""

    values: dict[str, dict[str, str]] = field(default_factory=dict)
    """By feature, then by language. An unannotated cell is absent. `FAMILY` and `GENUS` are features too."""
    areas: dict[str, list[str]] = field(default_factory=dict)
    names: dict[str, str] = field(default_factory=dict)
    """What the source calls each language."""
    glottocodes: dict[str, str] = field(default_factory=dict)
