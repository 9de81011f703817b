"""Reads a sweep file, with its overrides and variants, and turns its mistakes into one line each."""

import copy
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from typoblind.config.conditions import PAPER_MODES
from typoblind.config.errors import UserError
from typoblind.config.reading import read_text
from typoblind.config.searches import by_mode
from typoblind.config.section import InnerKeyError
from typoblind.config.settings import Sweep

Keys = tuple[str | int, ...]
_SECTIONS = {"data", "typology", "model", "training", "english", "adversary", "analysis"}
_INTERNAL = re.compile(
    r"fixed|searched|bool|\[key\]|function-before\[.*"
)  # pydantic's steps that are no keys of the file


def load_sweep(path: Path, overrides: Sequence[str] = (), data: Path | None = None) -> dict[str, Sweep]:
    """The settings of each variant. The sweep's own come first, under the empty name."""
    text = read_text(path)
    values = parse_yaml(text, str(path))
    if not isinstance(values, dict):
        raise UserError(f"{path}:1: not a sweep file; write `key: value` lines, as in those of `typoblind init`")
    values.setdefault("name", path.stem)
    overridden = dict(map(_override, overrides))
    if data:
        overridden["data.dir"] = str(data.resolve())
    values = _changed(values, overridden)

    def place(keys: Keys) -> str:
        dotted = ".".join(map(str, keys)) + "."
        given = any(dotted.startswith(f"{key}.") or key.startswith(dotted) for key in overridden)
        return "--set" if given else f"{path}:{_line(YAML().load(text), keys)}"

    def validate(values: dict[str, Any], within: Keys = ()) -> Sweep:
        try:
            return Sweep.model_validate(values, context={"folder": path.parent})
        except ValidationError as error:
            keys, problem = _first_problem(error)
            name = ".".join(key for key in (*within, *keys) if isinstance(key, str))
            raise UserError(f"{place((*within, *keys))}: {name}: {problem}") from None

    sweeps = {"": validate(values)}
    for name, changes in sweeps[""].variants.items():
        fixed = {key.split(".")[0] for key in changes} & {"name", "keep", "resources", "variants"}
        if fixed or not name:
            fix = f"set {min(fixed)!r} for the whole sweep, not in a variant" if fixed else "give it a name"
            raise UserError(f"{place(('variants', name))}: variant {name!r}: {fix}")
        varied = _changed(values, changes | {"keep": False})  # a variant need not have the kept conditions
        sweeps[name] = validate(varied, ("variants", name)).model_copy(update={"keep": sweeps[""].keep})
    return sweeps


def parse_yaml(text: str, origin: str) -> Any:
    # YAML 1.2, in which `no` is Norwegian and `5e-5` is a number.
    try:
        return YAML(typ="safe", pure=True).load(text)
    except YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        problem = " ".join(str(getattr(error, "problem", None) or error).split())
        raise UserError(f"{origin}:{mark.line + 1 if mark else 1}: {problem}; correct the YAML") from None


def _override(text: str) -> tuple[str, Any]:
    key, equals, value = text.partition("=")
    if not equals:
        raise UserError(f"--set {text}: no value; write for example --set training.epochs=2")
    return key.strip(), parse_yaml(value, f"--set {key}")


def _changed(values: dict[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    values = copy.deepcopy(values)
    for key, value in changes.items():
        if key in _SECTIONS and isinstance(value, dict):  # the section's other settings stay
            values = _changed(values, {f"{key}.{inner}": item for inner, item in value.items()})
            continue
        *parents, last = key.split(".")
        if parents[:1] == ["lambda"] and key.split(".")[1] in PAPER_MODES:
            values["lambda"] = by_mode(values.get("lambda", {}))
        section = values
        for parent in parents:
            old = section.get(parent)
            section[parent] = dict(old) if isinstance(old, dict) else {}  # two keys may hold the same mapping
            section = section[parent]
        section[last] = value
    return values


def _first_problem(error: ValidationError) -> tuple[Keys, str]:
    first = error.errors()[0]
    keys = tuple(key for key in first["loc"] if not _INTERNAL.fullmatch(str(key)))
    cause = first.get("ctx", {}).get("error")
    if isinstance(cause, InnerKeyError):
        return (*keys, cause.key), str(cause)
    if cause:
        return keys, str(cause)
    if first["type"] == "missing":
        return keys, "missing; add it"
    if first["type"] in {"model_type", "dict_type"}:
        return keys, f"should hold `key: value` pairs, not {first['input']!r}"
    return keys, f"{first['msg'].removeprefix('Input ')}, not {first['input']!r}"


def _line(node: Any, keys: Keys) -> int:
    """The line of the deepest of `keys` that the file holds."""
    line = 0
    for key in keys:
        try:
            line, node = node.lc.data[key][0], node[key]
        except (AttributeError, LookupError, TypeError):
            if key not in PAPER_MODES:  # λ may be written once for both
                break
    return line + 1
