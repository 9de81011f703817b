"""Dependency links from UD, for a task whose own files have none."""

from contextlib import suppress

from typoblind.config.errors import UserError
from typoblind.config.settings import Sweep
from typoblind.config.tasks import TASKS
from typoblind.data.encode import Tokenizer
from typoblind.data.encoded import encode_source
from typoblind.data.sources import find_sources
from typoblind.data.text import SPLITS


class TreebankLinks:
    def __init__(self, tokenizer: Tokenizer) -> None:
        """The links come with the encoded treebank, which the cache shares with the task `pos`."""
        self._tokenizer = tokenizer
        self._found: dict[tuple[object, ...], dict[str, int]] = {}

    def of(self, language: str, sweep: Sweep) -> dict[str, int]:
        """Nothing is downloaded for this alone, and a treebank that cannot be read only costs a similarity."""
        if not (sweep.data.dir or "pos" in sweep.tasks):
            return {}
        key = (language, sweep.data.dir, sweep.data.treebanks.get(language))
        if key not in self._found:
            self._found[key] = {}
            with suppress(UserError):
                for source in find_sources(TASKS["pos"], [language], sweep).values():
                    splits = encode_source(source, TASKS["pos"], SPLITS, self._tokenizer, sweep.data.max_length)
                    self._found[key] = splits["train"].facts.links if "train" in splits else {}
        return self._found[key]
