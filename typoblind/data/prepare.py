"""Reads, checks and encodes a task's data, and counts what it found."""

from dataclasses import dataclass
from pathlib import Path

from typoblind.config.errors import UserError
from typoblind.config.runs import stream
from typoblind.config.settings import Data
from typoblind.config.tasks import Task
from typoblind.data.conllu import read_conllu
from typoblind.data.encode import Tokenizer, encode_tagged
from typoblind.data.examples import Corpus, Examples, draw
from typoblind.data.text import SPLITS, Split
from typoblind.data.ud import choose_treebank, find_treebanks


@dataclass(frozen=True)
class Counts:
    """One language's sentences, by split."""

    source: str
    found: dict[str, int]
    used: dict[str, int]


def prepare(
    task: Task, languages: tuple[str, ...], settings: Data, tokenizer: Tokenizer
) -> tuple[Corpus, dict[str, Counts]]:
    texts = _read(task, sorted(languages), settings)
    trained = [language for language, splits in texts.items() if "train" in splits]
    if not trained:
        raise UserError(f"{task.name}: no language has training data; add one that has to `languages`")
    encoded: dict[str, dict[str, Examples]] = {name: {} for name in SPLITS}
    counts = {}
    for language, splits in texts.items():
        index = trained.index(language) if language in trained else len(trained)
        for name, split in splits.items():
            rows = split.rows
            if name != "train":  # not the first sentences, which often come from one document
                rows = [rows[i] for i in draw(len(rows), settings.eval_size, stream(0, "evaluation", name))]
            encoded[name][language] = encode_tagged(rows, tokenizer, task.labels, index, settings.max_length)
        found = {name: len(split.rows) for name, split in splits.items()}
        sizes = {name: settings.train_size if name == "train" else settings.eval_size for name in splits}
        used = {name: min(count, sizes[name] or count) for name, count in found.items()}
        counts[language] = Counts(Path(splits["test"].origin).name.split("-")[0], found, used)
    return Corpus(task.labels, encoded), counts


def _read(task: Task, languages: list[str], settings: Data) -> dict[str, dict[str, Split]]:
    if not settings.dir or not settings.dir.is_dir():
        cause = f"{settings.dir} is not a folder" if settings.dir else "the sweep names no data"
        raise UserError(f"{cause}; give the folder that holds the treebanks with --data DIR")
    treebanks = find_treebanks(settings.dir)
    texts = {}
    for language in languages:
        files = choose_treebank(language, treebanks[language], settings.treebanks.get(language), settings.dir)
        if "test" not in files:
            raise UserError(f"{next(iter(files.values()))}: no test file beside it; add one")
        texts[language] = {name: read_conllu(files[name], task.labels) for name in SPLITS if name in files}
        for split in texts[language].values():
            if not split.rows:
                raise UserError(f"{split.origin}:1: no sentences; fill the file or remove it")
    return texts
