"""Applies an exported model. `typoblind.load_model` returns this."""

import dataclasses
import itertools
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import nullcontext
from pathlib import Path
from typing import TextIO

import numpy as np
import torch

from typoblind.config.errors import UserError
from typoblind.config.languages import language_code
from typoblind.config.settings import Resources
from typoblind.config.tasks import Task
from typoblind.data.annotate import annotate
from typoblind.data.encode import Tokenizer, encode_pairs, encode_tagged
from typoblind.data.text import Row
from typoblind.inference.folder import read_about, read_network
from typoblind.results.places import Disk
from typoblind.training.evaluate import predict
from typoblind.training.hardware import Hardware

_CHUNK = 6000
"""Sentences in memory at once. A test split fits in one chunk, and so is batched, and rounded, as in its run."""


class Predictor:
    def __init__(self, folder: Path) -> None:
        self._about = about = read_about(folder)
        self.labels, self.languages = about.result.labels, about.result.languages
        self.pairs = about.pairs
        trained = about.result.environment
        asked = Resources(precision="auto" if trained.precision == "bf16" else "fp32", accumulate=trained.accumulate)
        self._hardware = Hardware.of_process(torch.device("cuda" if torch.cuda.is_available() else "cpu"), asked)
        self._network = read_network(folder, about, bf16=self._hardware.bf16).to(self._hardware.device)
        self._tokenizer = Tokenizer(folder)

    def predict(self, sentences: Iterable[Sequence[str]], language: str) -> list[list[str]] | list[str]:
        """A list of tags for each list of words; or a label for each pair of texts."""
        labelled = list(self._stream(sentences, language))
        return [label for (label,) in labelled] if self.pairs else labelled

    def predict_file(
        self, source: str | os.PathLike[str], target: str | os.PathLike[str] | TextIO, language: str
    ) -> None:
        """Writes the file again with its labels. A path is written whole or not at all."""
        about = self._about
        task = Task(name="", pairs=self.pairs, labels=tuple(self.labels), metric=about.metric, columns=about.columns)
        lines = annotate(Path(source), task, lambda sentences: self._stream(sentences, language))
        if not isinstance(target, str | os.PathLike):
            return target.writelines(lines)
        path = Path(target)
        is_device = path.exists() and not path.is_file()  # which a draft must not replace
        drafted = nullcontext(path) if is_device else Disk(path.resolve()).drafted()
        with drafted as draft, draft.open("w", encoding="utf-8", newline="") as file:
            return file.writelines(lines)

    def _stream(self, sentences: Iterable[Sequence[str]], language: str) -> Iterator[list[str]]:
        try:
            code = language_code(language)
        except ValueError as error:
            raise UserError(str(error)) from None
        rows = itertools.starmap(self._row, enumerate(sentences, 1))
        while chunk := list(itertools.islice(rows, _CHUNK)):
            filled = [row for row in chunk if row.texts]
            labels = iter(self._labels(filled, code) if filled else ())
            yield from ([*itertools.islice(labels, len(row.labels))] for row in chunk)

    def _row(self, number: int, texts: Sequence[str]) -> Row:
        """With labels that only fill their places."""
        if isinstance(texts, str) or not all(isinstance(t, str) for t in texts) or (self.pairs and len(texts) != 2):
            raise UserError(f"item {number} should be {'two texts' if self.pairs else 'a list of words'}")
        return Row(list(texts), self.labels[:1] * (1 if self.pairs else len(texts)))

    def _labels(self, rows: list[Row], language: str) -> list[str]:
        arguments = (rows, self._tokenizer, self.labels, self._about.max_length)
        examples = encode_pairs(*arguments)[0] if self.pairs else encode_tagged(*arguments)
        index = self.languages.index(language) if language in self.languages else len(self.languages)
        examples = dataclasses.replace(examples, languages=np.full_like(examples.languages, index))
        output = predict(self._network, examples, self._hardware, self._about.lenders.get(language))
        return [self.labels[label] for label in output.predictions.tolist()]
