"""Corpora from the Hugging Face Hub, through `datasets`."""

import dataclasses
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from typoblind.config.errors import UserError
from typoblind.config.files import cache_folder
from typoblind.config.tasks import Task
from typoblind.data.files import walk
from typoblind.data.records import read_dataset
from typoblind.data.text import SPLIT_NAMES, SPLITS, Split

PINNED = {
    "pos": ("universal-dependencies/universal_dependencies", "ud2.18-loader-v2.3.0"),
    "ner": ("unimelb-nlp/wikiann", "f0a3be6dc5564c0cc4150bb660144800a1f539d4"),
    "xnli": ("facebook/xnli", "b8dd5d7af51114dbda02c0e3f6133f332186418e"),
    "pawsx": ("google-research-datasets/paws-x", "4cd8187c404bda33cb1f62b49b001115862acf37"),
}


@dataclass(frozen=True)
class HubConfig:
    """One language's config of a data set."""

    dataset: str
    revision: str | None
    config: str

    @property
    def name(self) -> str:
        return f"{self.dataset.rpartition('/')[2]}:{self.config}"

    @property
    def copy(self) -> Path:
        """Where a user without the Hub can put the data set."""
        return cache_folder() / "hub" / self.dataset

    def identity(self, splits: Collection[str]) -> object:
        """None where the data may change under the same name."""
        if self.copy.is_dir():
            return [self.config, sorted(splits), [[str(p), p.stat().st_mtime_ns] for p in walk(self.copy)]]
        moves = self.revision in {None, "main", "master"}
        return None if moves else [self.dataset, self.revision, self.config, sorted(splits)]

    def read(self, task: Task, splits: Collection[str]) -> Iterator[tuple[str, Split]]:
        if task.name == "pos":
            task = dataclasses.replace(task, columns=("tokens", "upos"))
        loaded = {SPLIT_NAMES.get(name): dataset for name, dataset in self._load().items()}
        for split in SPLITS:
            if split in splits and split in loaded:
                yield split, read_dataset(f"{self.dataset}/{self.config}/{split}", loaded[split], task)

    def _load(self) -> Any:
        import datasets

        local = self.copy.is_dir()
        offline = datasets.config.HF_HUB_OFFLINE
        # With no Hub in reach, `datasets` would retry for minutes before it looked in its cache.
        datasets.config.HF_HUB_OFFLINE = offline or local or not _answers(self.dataset, self.revision)
        try:
            if local:
                return datasets.load_dataset(str(self.copy), self.config)
            return datasets.load_dataset(self.dataset, self.config, revision=self.revision)
        except Exception as error:  # HTTP, socket, Arrow and validation errors alike
            if isinstance(error, ValueError) and "BuilderConfig" in str(error):
                raise UserError(
                    f"{self.dataset} has no config {self.config!r}; check `languages`, and the language's treebank "
                    "or the corpus's `config`"
                ) from error
            revision = f" --revision {self.revision}" if self.revision else ""
            raise UserError(
                f"{self.dataset} ({self.config}) could not be {'read' if local else 'downloaded'} "
                f"({type(error).__name__}); where the Hub is in reach, run `hf download {self.dataset} "
                f"--repo-type dataset{revision} --local-dir DIR` and copy DIR to {self.copy}, or use --data"
            ) from error
        finally:
            datasets.config.HF_HUB_OFFLINE = offline


@cache
def _answers(dataset: str, revision: str | None) -> bool:
    from huggingface_hub import dataset_info

    try:
        dataset_info(dataset, revision=revision, timeout=5, expand=["sha"])
    except Exception:
        return False
    return True
