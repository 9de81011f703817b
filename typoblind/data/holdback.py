"""Holds back a tenth of a parallel dev set, so that no translation of a held-back premise is trained on."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from typoblind.config.errors import UserError
from typoblind.config.runs import stream
from typoblind.data.encoded import Encoded


def held_back(dev: Mapping[str, Encoded]) -> dict[str, NDArray[np.bool_]]:
    """Which examples of each language. Rows that share a premise in any language go together."""
    from scipy.sparse import coo_array, csgraph

    _check_parallel(dev)
    rows = max(encoded.facts.found for encoded in dev.values())
    places = np.concatenate([encoded.places for encoded in dev.values()])
    premises = np.unique(np.concatenate([encoded.premises for encoded in dev.values()]), return_inverse=True)[1]
    size = rows + int(premises.max()) + 1
    graph = coo_array((np.ones(len(places), bool), (places, rows + premises)), (size, size))
    sets = csgraph.connected_components(graph, directed=False)[1]
    present = np.unique(places)
    names, firsts = np.unique(sets[present], return_index=True)
    # Ordered by their first rows, so that adding a language hardly changes the draw.
    order = np.argsort([stream(0, "held back", row) for row in present[firsts].tolist()])
    held = names[order[: max(1, round(len(names) / 10))]]
    masks = {language: np.isin(sets[encoded.places], held) for language, encoded in dev.items()}
    for language, mask in masks.items():
        if mask.all() or not mask.any():
            raise UserError(f"{dev[language].facts.origin}: too few premises to hold a tenth back; add rows")
    return masks


def _check_parallel(dev: Mapping[str, Encoded]) -> None:
    """Translations have the same labels, but for the 2% that PAWS-X corrected."""
    first, *others = dev.values()
    for other in others:
        _, ours, theirs = np.intersect1d(first.places, other.places, return_indices=True)
        differing = first.examples.labels[ours] != other.examples.labels[theirs]
        if differing.sum() > 0.05 * len(differing):
            raise UserError(
                f"{other.facts.origin}: {differing.mean():.0%} of its labels differ from {first.facts.origin}, first "
                f"in row {other.places[theirs][differing][0] + 1}; dev files must hold translations, row by row"
            )
