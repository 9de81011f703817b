"""Finds a task's files in a data folder or by a user's pattern, and reads them."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from typoblind.config.errors import UserError
from typoblind.config.files import digest
from typoblind.config.languages import find_code
from typoblind.config.reading import check_file
from typoblind.config.tasks import Task
from typoblind.data.conllu import read_conllu
from typoblind.data.delimited import read_delimited
from typoblind.data.records import read_json_lines, read_parquet
from typoblind.data.text import SPLIT_NAMES, SPLITS, Split

_LANGUAGE = "(?P<lang>[a-z]{2,3})"
_SPLIT = f"(?P<split>{'|'.join(SPLIT_NAMES)})"
_ENDING = r"(\.(tsv|csv|txt|conll|jsonl|parquet))?"
_USUAL = [f"{_SPLIT}-{_LANGUAGE}{_ENDING}", f"{_LANGUAGE}-{_SPLIT}{_ENDING}", f"{_LANGUAGE}/{_SPLIT}(_2k)?{_ENDING}"]
# What the name of a task's folder holds, and its files' names. Of two files for one split, the earlier form counts.
_LAYOUTS = {
    "ner": ("wikiann|pan-?x", _USUAL),
    "xnli": (
        "xnli|mnli|multinli",
        [
            *_USUAL,
            rf"xnli\.{_SPLIT}\.tsv",
            rf"xnli\.{_SPLIT}\.jsonl",
            r"multinli\.(?P<split>train)\.en\.tsv",
            r"multinli_1\.0_(?P<split>train)\.txt",
            r"multinli_1\.0_(?P<split>train)\.jsonl",
        ],
    ),
    "pawsx": ("paws|x-final", _USUAL),
}


@dataclass(frozen=True)
class Files:
    """One language's files."""

    name: str
    paths: Mapping[str, Path]
    """By split."""
    among: str | None = None
    """The language, where its dev and test files hold others too."""
    revision = None

    def identity(self, splits: Collection[str]) -> object:
        paths = {split: path for split, path in self.paths.items() if split in splits}
        return [self.among, {split: [str(path), digest(check_file(path))] for split, path in paths.items()}]

    def read(self, task: Task, splits: Collection[str]) -> Iterator[tuple[str, Split]]:
        for split in SPLITS:
            if split in splits and split in self.paths:
                yield split, read_file(self.paths[split], task, None if split == "train" else self.among)


def read_file(path: Path, task: Task, among: str | None = None) -> Split:
    match path.suffix.lower():
        case ".conllu" if not task.pairs:
            return read_conllu(path)
        case ".jsonl" | ".json" | ".ndjson":
            return read_json_lines(path, task, among)
        case ".parquet":
            return read_parquet(path, task)
    return read_delimited(path, task, among)


def walk(folder: Path, depth: int = 4) -> Iterator[Path]:
    """The files in a folder and those below it, in order, through links too."""
    if not folder.is_dir():
        raise UserError(f"{folder}: not a folder; check the path")
    try:
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    except OSError as error:
        raise UserError(f"{folder}: {error.strerror}; name a folder that you can read") from None
    for entry in entries:
        if entry.name.startswith((".", "__MACOSX")):
            continue
        if not entry.is_dir():
            yield Path(entry.path)
        elif depth > 1:
            yield from walk(Path(entry.path), depth - 1)


def find_released(task: Task, folder: Path) -> dict[str, Files]:
    """NER, XNLI or PAWS-X by language, as released or as XTREME's scripts write them."""
    holder, forms = _LAYOUTS[task.name]
    patterns = [f"(.*/)?[^/]*({holder})[^/]*/{form}" for form in forms]
    return _find(folder.parent, list(walk(folder)), patterns, task.languages)


def find_own(template: Path) -> dict[str, Files]:
    fixed = next(number for number, part in enumerate(template.parts) if "{lang}" in part or "{split}" in part)
    folder, rest = Path(*template.parts[:fixed]), template.parts[fixed:]
    pattern = re.escape("/".join(rest))
    for name, group in (("lang", _LANGUAGE), ("split", _SPLIT)):
        mark = re.escape(f"{{{name}}}")
        pattern = pattern.replace(mark, group, 1).replace(mark, f"(?P={name})")
    return _find(folder, list(walk(folder, len(rest))), [pattern], ())


def _find(root: Path, paths: Sequence[Path], patterns: Sequence[str], together: Sequence[str]) -> dict[str, Files]:
    """A file whose name has no language is English train, or holds the languages `together`."""
    found: dict[str, dict[str, Path]] = defaultdict(dict)
    mixed = set()
    names = {path: path.relative_to(root).as_posix() for path in paths}
    for pattern in patterns:
        matched: dict[tuple[str, str], Path] = {}
        for path, name in names.items():
            if not (match := re.fullmatch(pattern, name, re.IGNORECASE)):
                continue
            split = SPLIT_NAMES[match["split"].lower()]
            code = match.groupdict().get("lang") or ("en" if split == "train" else None)
            for language in filter(None, [find_code(code)] if code else together):
                if (other := matched.setdefault((language, split), path)) != path:
                    raise UserError(f"{path}: {language} {split} is also at {other}; keep one of them")
                if found[language].setdefault(split, path) == path and not code:
                    mixed.add(language)
    return {
        language: Files(names[files.get("test") or min(files.values())], files, language if language in mixed else None)
        for language, files in sorted(found.items())
    }
