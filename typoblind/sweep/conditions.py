"""A task's conditions once its features are known: `each(…)` spelt out, and those that can show nothing refused."""

import dataclasses
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from typoblind.config.conditions import IDENTITY, Condition
from typoblind.config.errors import UserError
from typoblind.config.groups import Group
from typoblind.config.settings import Sweep
from typoblind.typology.catalogue import Catalogue


@dataclass
class Settled:
    conditions: list[Condition] = field(default_factory=list)
    groups: dict[str, Group] = field(default_factory=dict)
    each: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    """For each group that was taken apart, the features that one stands for."""
    notes: list[str] = field(default_factory=list)


def settle(sweep: Sweep, catalogue: Catalogue, trained: Sequence[str], label: str, *, frozen: bool) -> Settled:
    settled = Settled()
    names = [condition.each or condition.group for condition in sweep.conditions if condition.group]
    for strength in (sweep.strengths.blind, sweep.strengths.predict):
        names += (strength.searched and strength.searched.groups) or ()
    if len(trained) > 1:  # probed in every sweep
        names.append(IDENTITY)
    settled.groups = {name: catalogue.group(name, trained) for name in dict.fromkeys(names)}
    for condition in sweep.conditions:
        if frozen and condition.has_heads:
            raise UserError(
                f"{label} {condition}: it acts only through the encoder, which does not learn here, so it would equal "
                "the baseline whatever the truth; leave a layer unfrozen, or use erase"
            )
        features = _taken_apart(condition.each, settled, label) if condition.each else [condition.group]
        settled.conditions += (_checked(Condition(condition.mode, name), settled, label) for name in features)
    settled.conditions = list(dict.fromkeys(settled.conditions))
    return settled


def _taken_apart(name: str, settled: Settled, label: str) -> list[str]:
    """Features that split the languages alike, gaps included, would train the same model."""
    if name not in settled.each:
        group, alike = settled.groups[name], defaultdict(list)
        for feature, column in zip(group.features, zip(*group.values, strict=True), strict=True):
            alike[column].append(feature)
        settled.each[name] = {features[0]: features for features in alike.values()}
        for column, (first, *others) in alike.items():
            alone = Group((first,), tuple((value,) for value in column))
            if settled.groups.setdefault(first, alone).values != alone.values:
                raise UserError(f"{label}: {first!r} names both a group and a feature of {name}; rename the group")
            if others:
                settled.notes.append(f"{label}: {first} also stands for {', '.join(others)}, with the same split.")
    return list(settled.each[name])


def _checked(condition: Condition, settled: Settled, label: str) -> Condition:
    group = settled.groups.get(condition.group)
    if group and condition.mode == "placebo" and group.shuffled(0) is None:
        raise UserError(
            f"{label} {condition}: every shuffle gives the same features again, so it controls nothing; "
            "add languages or remove it"
        )
    if group and condition.mode == "erase" and condition.group != IDENTITY and group.is_identity:
        settled.notes.append(
            f"{label}: {condition.group} has full rank, so {condition} is reported as erase:{IDENTITY}."
        )
        return dataclasses.replace(condition, group=IDENTITY)
    return condition
