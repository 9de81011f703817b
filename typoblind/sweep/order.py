"""A checked sweep with its data: all that the driver needs, on this machine or on a cluster's head."""

import io
import pickle
import tarfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from typoblind.config.settings import Resources
from typoblind.data.examples import Corpus
from typoblind.model.files import files_of
from typoblind.results.schema import Manifest
from typoblind.sweep.recipe import Recipe


class _Pickler(pickle.Pickler):
    def reducer_override(self, value: object) -> Any:
        """The class of a path has another home from one Python to the next."""
        return (_path, (str(value),)) if isinstance(value, Path) else NotImplemented


def _path(text: str) -> Path:
    return Path(text)


@dataclass(frozen=True)
class Order:
    manifest: Manifest
    """Without its token and its runs."""
    recipes: list[Recipe]
    resources: Resources
    corpora: Mapping[str, Corpus]
    encoders: Mapping[str, Path]
    """The folders of the user's own, by fingerprint."""

    def pack(self, path: Path) -> None:
        pickled = io.BytesIO()
        _Pickler(pickled, 5).dump(self)
        member = tarfile.TarInfo("order")
        member.size = pickled.tell()
        pickled.seek(0)
        with tarfile.open(path, "w:gz", compresslevel=1, dereference=True) as archive:
            archive.addfile(member, pickled)
            for fingerprint, folder in self.encoders.items():
                for file in files_of(folder):
                    archive.add(file, f"{fingerprint}/{file.name}")

    @staticmethod
    def unpack(path: Path) -> "Order":
        """Beside the archive, which the same release made: `submit` sends the code with it."""
        with tarfile.open(path) as archive:
            archive.extractall(path.parent, filter="data")
        order: Order = pickle.loads((path.parent / "order").read_bytes())
        return replace(order, encoders={fingerprint: path.parent / fingerprint for fingerprint in order.encoders})
