"""Files and folders on a disk or in a bucket. A file that is written appears whole or not at all."""

import shutil
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from typoblind.config.errors import UserError
from typoblind.config.files import cache_folder, write_whole


class Place(ABC):
    @abstractmethod
    def __truediv__(self, name: str) -> "Place": ...

    @abstractmethod
    def exists(self) -> bool: ...

    @abstractmethod
    def read(self) -> bytes | None:
        """None if there is no such file."""

    @abstractmethod
    def write(self, content: bytes) -> None: ...

    @abstractmethod
    def delete(self) -> None:
        """A file or a whole folder, if it is there."""

    @abstractmethod
    def names(self) -> list[str]:
        """What a folder holds."""

    @abstractmethod
    def files(self) -> dict[str, float]:
        """When each file at any depth was written, by its path from here."""

    @abstractmethod
    def fetched(self) -> AbstractContextManager[Path]:
        """The file on this machine, for those too large to hold in memory."""

    @abstractmethod
    def drafted(self) -> AbstractContextManager[Path]:
        """A path on this machine. What is written there becomes the file."""


def place_of(location: str | Path) -> Place:
    if not is_bucket(location):
        return Disk(Path(location).expanduser().resolve())
    if not str(location).startswith(("s3://", "gs://")) or set("?@#") & set(str(location)):
        raise UserError("write a bucket as s3://BUCKET/FOLDER, and give keys and endpoint in AWS's own variables")
    return Bucket(str(location).rstrip("/"))


def is_bucket(location: str | Path) -> bool:
    return "://" in str(location)


@dataclass(frozen=True)
class Disk(Place):
    path: Path

    def __str__(self) -> str:
        return str(self.path)

    def __truediv__(self, name: str) -> "Disk":
        return Disk(self.path / name)

    def exists(self) -> bool:
        return self.path.exists()

    def read(self) -> bytes | None:
        with suppress(FileNotFoundError, NotADirectoryError):
            return self.path.read_bytes()
        return None

    def write(self, content: bytes) -> None:
        write_whole(self.path, content)

    def delete(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        with suppress(OSError):
            self.path.unlink()

    def names(self) -> list[str]:
        return [path.name for path in self.path.glob("*")]

    def files(self) -> dict[str, float]:
        found = {}
        with suppress(FileNotFoundError):  # a folder that is deleted meanwhile
            for path in self.path.rglob("[!.]*"):
                with suppress(FileNotFoundError):
                    if path.is_file():
                        found[path.relative_to(self.path).as_posix()] = path.stat().st_mtime
        return found

    def fetched(self) -> AbstractContextManager[Path]:
        return nullcontext(self.path)

    @contextmanager
    def drafted(self) -> Iterator[Path]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".draft-", dir=self.path.parent) as folder:
            yield Path(folder) / self.path.name
            (Path(folder) / self.path.name).replace(self.path)


@cache
def _service(bucket: str) -> Any:
    from pyarrow import fs  # slow to import, and a laptop's `status` does without

    return fs.FileSystem.from_uri(bucket)[0]


@dataclass(frozen=True)
class Bucket(Place):
    uri: str

    def __str__(self) -> str:
        return self.uri

    def __truediv__(self, name: str) -> "Bucket":
        return Bucket(f"{self.uri}/{name}")

    @property
    def key(self) -> str:
        return self.uri.partition("://")[2]

    @property
    def service(self) -> Any:
        return _service("/".join(self.uri.split("/")[:3]))

    def exists(self) -> bool:
        return bool(self.service.get_file_info(self.key).is_file)

    def read(self) -> bytes | None:
        """pyarrow asks for the size and then for that many bytes. In between, the file can grow or be deleted."""
        while True:
            try:
                with self.service.open_input_file(self.key) as file:
                    content = bytes(file.read())
            except OSError as error:
                if isinstance(error, FileNotFoundError) or not self.exists():
                    return None
                raise
            if self.service.get_file_info(self.key).size == len(content):
                return content

    def write(self, content: bytes) -> None:
        with self.service.open_output_stream(self.key, compression=None) as file:
            file.write(content)

    def delete(self) -> None:
        with suppress(FileNotFoundError):
            (self.service.delete_file if self.exists() else self.service.delete_dir)(self.key)

    def _listed(self, *, recursive: bool) -> list[Any]:
        from pyarrow import fs

        return list(self.service.get_file_info(fs.FileSelector(self.key, allow_not_found=True, recursive=recursive)))

    def names(self) -> list[str]:
        return [info.base_name for info in self._listed(recursive=False)]

    def files(self) -> dict[str, float]:
        listed = (info for info in self._listed(recursive=True) if info.is_file)
        return {info.path.removeprefix(f"{self.key}/"): info.mtime.timestamp() for info in listed}

    @contextmanager
    def _scratch(self) -> Iterator[Path]:
        cache_folder().mkdir(parents=True, exist_ok=True)  # /tmp may be in memory
        with tempfile.TemporaryDirectory(prefix="transfer-", dir=cache_folder()) as folder:
            yield Path(folder) / "file"

    @contextmanager
    def fetched(self) -> Iterator[Path]:
        from pyarrow import fs

        with self._scratch() as path:
            fs.copy_files(self.key, str(path), source_filesystem=self.service, chunk_size=2**24)
            yield path

    @contextmanager
    def drafted(self) -> Iterator[Path]:
        from pyarrow import fs

        with self._scratch() as path:
            yield path
            # In one call: a Python loop that is interrupted would close the stream, and so publish a part.
            fs.copy_files(str(path), self.key, destination_filesystem=self.service, chunk_size=2**24)


def copy_file(source: Place, target: Place) -> None:
    with source.fetched() as path, target.drafted() as draft:
        shutil.copyfile(path, draft)


def copy_folder(source: Place, target: Place) -> None:
    for name in source.files():
        copy_file(source / name, target / name)
