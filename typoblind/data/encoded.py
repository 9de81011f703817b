"""One language's splits, tokenised once and then kept in the cache."""

import dataclasses
import hashlib
import json
import unicodedata
from collections.abc import Collection, Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from typoblind.config.files import cache_folder, digest, fingerprint, write_whole
from typoblind.config.tasks import Task
from typoblind.data.encode import Tokenizer, encode_pairs, encode_tagged
from typoblind.data.examples import Examples, Ints
from typoblind.data.sources import Source
from typoblind.data.text import Split


@dataclass(frozen=True)
class Facts:
    origin: str
    found: int
    dropped: dict[str, int]
    labels: dict[str, int]
    """The first line of each label. The examples' labels are indices into these."""
    links: dict[str, int]
    unknown: int
    """Pieces that are the unknown token."""
    cut: int
    """Pairs that were cut to fit."""


@dataclass(frozen=True)
class Encoded:
    facts: Facts
    examples: Examples
    places: Ints
    texts: Ints
    """A hash of each example's text."""
    premises: Ints
    """A hash of each pair's first text."""


def encode_source(
    source: Source, task: Task, splits: Collection[str], tokenizer: Tokenizer, max_length: int
) -> dict[str, Encoded]:
    identity = source.identity(splits)
    key = fingerprint([identity, dataclasses.asdict(task), tokenizer.fingerprint, max_length, _code()])
    path = cache_folder() / "encoded" / f"{key}.safetensors"
    if identity:
        with suppress(OSError, SafetensorError):
            return _load(path)
    encoded = {
        name: _encode(split.checked(pairs=task.pairs), task, tokenizer, max_length)
        for name, split in source.read(task, splits)
    }
    if identity and identity == source.identity(splits):  # a file may have been saved again meanwhile
        with suppress(OSError):  # a cache that cannot be written only costs time
            _store(path, encoded)
    return encoded


@cache
def _code() -> list[str]:
    """Whatever might change how files are read makes the cache start anew."""
    package = Path(__file__).parent
    sources = [*sorted(package.glob("*.py")), package.parent / "config/reading.py"]
    return [*map(digest, sources), version("tokenizers"), version("transformers")]


def _hashes(texts: Iterable[str]) -> Ints:
    digests = (hashlib.blake2b(unicodedata.normalize("NFC", text).encode(), digest_size=8) for text in texts)
    return np.frombuffer(b"".join(hashed.digest() for hashed in digests), np.int64)


def _encode(split: Split, task: Task, tokenizer: Tokenizer, max_length: int) -> Encoded:
    labels = list(split.labels)
    if task.pairs:
        examples, cut = encode_pairs(split.rows, tokenizer, labels, max_length)
    else:
        examples, cut = encode_tagged(split.rows, tokenizer, labels, max_length), 0
    unknown = int(np.sum(examples.pieces == tokenizer.unknown))
    return Encoded(
        Facts(split.origin, split.found, dict(split.dropped), split.labels, dict(split.links), unknown, cut),
        examples,
        np.array(split.places),
        _hashes("\t".join(row.texts) for row in split.rows),
        _hashes(row.texts[0] for row in split.rows if task.pairs),
    )


def _store(path: Path, splits: dict[str, Encoded]) -> None:
    arrays: dict[str, np.typing.NDArray[np.integer]] = {}
    for split, encoded in splits.items():
        arrays |= {f"{split}/{name}": array.astype(np.int32) for name, array in encoded.examples.arrays().items()}
        arrays |= {f"{split}/{name}": getattr(encoded, name) for name in ("places", "texts", "premises")}
    facts = {split: dataclasses.asdict(encoded.facts) for split, encoded in splits.items()}
    write_whole(path, save(arrays, {"facts": json.dumps(facts)}))


def _load(path: Path) -> dict[str, Encoded]:
    with safe_open(path, "numpy") as file:

        def arrays(split: str, *names: str) -> list[Ints]:
            return [file.get_tensor(f"{split}/{name}").astype(np.int64) for name in names]

        return {
            split: Encoded(
                Facts(**facts),
                Examples(*arrays(split, *(field.name for field in dataclasses.fields(Examples)))),
                *arrays(split, "places", "texts", "premises"),
            )
            for split, facts in json.loads(file.metadata()["facts"]).items()
        }
