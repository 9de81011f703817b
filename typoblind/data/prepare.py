"""Turns a task's sources into its corpus, and counts what it found."""

import dataclasses
import hashlib
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from typoblind.config.errors import UserError
from typoblind.config.runs import stream
from typoblind.config.settings import Data
from typoblind.config.tasks import Task
from typoblind.data.encode import Tokenizer
from typoblind.data.encoded import Encoded, encode_source
from typoblind.data.examples import Corpus, Examples, draw
from typoblind.data.holdback import held_back
from typoblind.data.labels import label_numbers, settle_labels
from typoblind.data.sources import Source
from typoblind.data.text import SPLITS


@dataclass(frozen=True)
class Counts:
    """One language's sentences or pairs, by the split that they are used in."""

    source: str
    version: str
    """The source, with its revision or a hash of its text."""
    found: dict[str, int]
    used: dict[str, int]
    dropped: dict[str, int]
    """By reason."""
    cut: int
    unknown: float
    """The share of word pieces that are the unknown token."""
    seen: float
    """The share of the test split that is also in the training split."""


@dataclass(frozen=True)
class Prepared:
    corpus: Corpus
    counts: dict[str, Counts]
    links: dict[str, dict[str, int]]
    """Each trained language's dependency links, where its files have any."""
    english: Corpus | None = None
    english_counts: Counts | None = None


def prepare(
    task: Task, sources: Mapping[str, Source], english: Source | None, settings: Data, tokenizer: Tokenizer
) -> Prepared:
    """`english` is the source of the English stage, which need not be among the sweep's languages."""
    wanted = SPLITS[1:] if english else SPLITS
    if english and "en" in settings.held_out:
        raise UserError(f"data.held_out: {task.name} trains on English first, so en cannot be held out")
    read = {
        code: encode_source(
            source, task, ["test"] if code in settings.held_out else wanted, tokenizer, settings.max_length
        )
        for code, source in sources.items()
    }
    for language, splits in read.items():
        if "test" not in splits:
            raise UserError(f"{task.name}: {language} ({sources[language].name}) has no test split; add one")
    first = encode_source(english, task, SPLITS[:2], tokenizer, settings.max_length) if english else {}
    if english and "train" not in first:
        raise UserError(f"{task.name}: no English training data beside {english.name}; add train-en.tsv")
    training = [s["train"] for s in (*read.values(), first) if "train" in s]
    if not training or (english and not any("dev" in splits for splits in read.values())):
        raise UserError(f"{task.name}: no language has training data; add one that has to `languages`")

    labels, metric = settle_labels(task, (encoded.facts for encoded in training))
    for splits in (*read.values(), first):
        for name, encoded in splits.items():
            numbers = label_numbers(encoded.facts, labels, task)[encoded.examples.labels]
            splits[name] = dataclasses.replace(encoded, examples=dataclasses.replace(encoded.examples, labels=numbers))

    whole = {language: dict(splits) for language, splits in read.items()}
    if english:
        for language, held in held_back({code: s["dev"] for code, s in read.items() if "dev" in s}).items():
            parted = read[language]["dev"]
            read[language] |= {"train": _part(parted, ~held), "dev": _part(parted, held)}
    trained = [language for language, splits in read.items() if "train" in splits]
    examples: dict[str, dict[str, Examples]] = {name: {} for name in SPLITS}
    counts = {}
    for language, splits in read.items():
        index = trained.index(language) if language in trained else len(trained)
        for name, encoded in splits.items():
            examples[name][language] = _used(encoded.examples, name, index, settings)
        counts[language] = _count(sources[language], whole[language], splits, settings.size_for(task), settings)
    links = {language: found for language in trained if (found := read[language]["train"].facts.links)}
    corpus = Corpus(labels, metric, examples)
    if not english:
        return Prepared(corpus, counts, links)

    train, dev = first["train"], first.get("dev")
    # Any premise of the dev set may be held back, and the stage must not depend on which.
    kept = _part(train, ~np.isin(train.premises, dev.premises if dev else []))
    stage = {"train": {"en": kept.examples}, "dev": {"en": _used(dev.examples, "dev", 0, settings)} if dev else {}}
    stage_counts = _count(english, {"train": train}, {"train": kept}, None, settings)
    if repeated := len(train.examples) - len(kept.examples):
        stage_counts.dropped["premise in dev"] = repeated
    return Prepared(corpus, counts, links, Corpus(labels, metric, {**stage, "test": {}}), stage_counts)


def _part(encoded: Encoded, mask: np.typing.NDArray[np.bool_]) -> Encoded:
    if mask.all():
        return encoded
    arrays = (array[mask] for array in (encoded.places, encoded.texts, encoded.premises))
    return Encoded(encoded.facts, encoded.examples.take(np.flatnonzero(mask)), *arrays)


def _used(examples: Examples, split: str, language: int, settings: Data) -> Examples:
    if split != "train" and settings.eval_size:  # not the first sentences, which often come from one document
        examples = examples.take(draw(len(examples), settings.eval_size, stream(0, "evaluation", split)))
    return dataclasses.replace(examples, languages=np.full_like(examples.languages, language))


def _count(
    source: Source, read: Mapping[str, Encoded], splits: Mapping[str, Encoded], train_size: int | None, settings: Data
) -> Counts:
    """`read` holds the splits as the files have them, and `splits` as they are used."""
    found = {name: len(e.examples) if e is not read.get(name) else e.facts.found for name, e in splits.items()}
    limits = {name: train_size if name == "train" else settings.eval_size for name in splits}
    pieces = sum(len(e.examples.pieces) - 2 * len(e.examples.lengths) for e in read.values())
    text = hashlib.sha256(b"".join(encoded.texts.tobytes() for encoded in read.values())).hexdigest()[:12]
    both = splits.keys() >= {"train", "test"}
    return Counts(
        source=source.name,
        version=f"{source.name}, {source.revision or f'text {text}'}",
        found=found,
        used={name: min(len(e.examples), limits[name] or len(e.examples)) for name, e in splits.items()},
        dropped=dict(sum((Counter(e.facts.dropped) for e in read.values()), Counter())),
        cut=sum(e.facts.cut for e in read.values()),
        unknown=sum(e.facts.unknown for e in read.values()) / pieces,
        seen=float(np.isin(splits["test"].texts, splits["train"].texts).mean()) if both else 0.0,
    )
