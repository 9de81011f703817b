"""A sweep's folder of plain files."""

import json
import shutil
import uuid
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeVar, get_args

from filelock import FileLock, Timeout

from typoblind.config.errors import UserError
from typoblind.config.files import write_whole
from typoblind.results.schema import FORMAT, Curves, Manifest, Points, Probe, Probes, Progress, Result, Versioned

if TYPE_CHECKING:
    from numpy.typing import NDArray

Document = TypeVar("Document", bound=Versioned)
State = Literal["finished", "running", "waiting", "diverged", "failed"]
STATES: tuple[State, ...] = get_args(State)


def _parse(path: Path, content: bytes, kind: type[Document]) -> Document:
    try:
        values = json.loads(content)
        if values["format"] > FORMAT:
            raise UserError(f"{path}: written by a later release (format {values['format']}); upgrade typoblind")
        return kind.model_validate(values)
    except (ValueError, LookupError, TypeError):
        raise UserError(f"{path}: damaged; restore it, or delete it and run the sweep again") from None


def _read(path: Path, kind: type[Document]) -> Document | None:
    try:
        return _parse(path, path.read_bytes(), kind)
    except FileNotFoundError:
        return None


class Record:
    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.report = self.folder / "report"
        self.log = self.folder / "ray.log"
        self._results: dict[str, Result] = {}
        self._manifest: tuple[bytes, Manifest] | None = None
        self.work = self.folder / "work"
        """What only a sweep in progress needs."""

    @staticmethod
    def find_all(folder: Path) -> list["Record"]:
        """The sweep in `folder`, or the sweeps under it."""
        manifests = [*folder.glob("sweep.json")] or sorted(folder.glob("*/sweep.json"))
        if not manifests:
            raise UserError(f"{folder}: no results here; name a folder that `typoblind run` wrote")
        return [Record(path.parent) for path in manifests]

    @staticmethod
    def find(folder: Path) -> "Record":
        first, *others = Record.find_all(folder)
        if others:
            names = ", ".join(str(folder / record.folder.name) for record in (first, *others))
            raise UserError(f"{folder}: holds several sweeps; name one of {names}")
        return first

    def lock(self) -> AbstractContextManager[object]:
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            return FileLock(self.folder / ".lock").acquire(timeout=1)
        except Timeout:
            raise UserError(f"{self.folder}: this sweep is already running; wait for it or stop it") from None
        except OSError as error:
            raise UserError(f"{self.folder}: {error.strerror}; use a folder that you can write to") from None

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Holds the record for one `typoblind run`, with an empty work folder."""
        self._check_owned()
        with self.lock():
            spent = [folder for folder in self.folder.glob("checkpoints/*") if self.has(folder.name)]
            for stale in (self.work, self.folder / "failures", *spent):
                shutil.rmtree(stale, ignore_errors=True)
            self.work.mkdir(exist_ok=True)
            try:
                yield
            finally:
                shutil.rmtree(self.work, ignore_errors=True)

    def _check_owned(self) -> None:
        """A record deletes and replaces files, so it never moves into a folder that holds others'."""
        names = {path.name for path in self.folder.glob("*")}
        if names - {".DS_Store"} and not names & {"sweep.json", ".lock"}:
            raise UserError(f"{self.folder}: holds files that are no results; change `name` or --out")

    def is_running(self) -> bool:
        if not self.work.exists():
            return False
        with suppress(Timeout), FileLock(self.folder / ".lock", timeout=0):
            return False
        return True

    def manifest(self) -> Manifest:
        """The same object for as long as the file stays the same."""
        path = self.folder / "sweep.json"
        if not path.exists():
            raise UserError(f"{self.folder}: no sweep.json; run the sweep again to write it")
        content = path.read_bytes()
        if not self._manifest or self._manifest[0] != content:
            self._manifest = content, _parse(path, content, Manifest)
        return self._manifest[1]

    def token(self) -> str:
        manifest = _read(self.folder / "sweep.json", Manifest)
        return manifest.token if manifest else uuid.uuid4().hex

    def write_manifest(self, manifest: Manifest) -> None:
        write_whole(self.folder / "sweep.json", manifest.model_dump_json().encode())

    def corpus(self, fingerprint: str) -> Path:
        return self.work / "corpora" / fingerprint

    def _run(self, run: str) -> Path:
        return self.folder / "runs" / run

    def has(self, run: str) -> bool:
        return (self._run(run) / "run.json").exists()

    def ended(self) -> set[str]:
        """The runs that are recorded or have failed."""
        recorded = {path.parent.name for path in self.folder.glob("runs/*/run.json")}
        return recorded | {path.stem for path in self.folder.glob("failures/*.txt")}

    def stamp(self) -> list[tuple[str, int]]:
        """Changes whenever a run is recorded, is probed or fails."""
        paths = (*self.folder.glob("runs/*/[rp]*.json"), *self.folder.glob("failures/*.txt"))
        return sorted((str(path.relative_to(self.folder)), path.stat().st_mtime_ns) for path in paths)

    def result(self, run: str) -> Result | None:
        if run not in self._results and (result := _read(self._run(run) / "run.json", Result)):
            self._results[run] = result
        return self._results.get(run)

    def weights(self, run: str) -> Path:
        return self._run(run) / "weights.safetensors"

    def write_weights(self, run: str, content: bytes) -> None:
        write_whole(self.weights(run), content)

    def checkpoint(self, run: str) -> Path:
        return self.folder / "checkpoints" / run / "state.safetensors"

    def probes(self, run: str) -> dict[str, list[Probe]]:
        stored = _read(self._run(run) / "probes.json", Probes)
        return stored.groups if stored else {}

    def write_probes(self, run: str, groups: dict[str, list[Probe]]) -> None:
        write_whole(self._run(run) / "probes.json", Probes(groups=groups).model_dump_json().encode())

    def points(self, search: str) -> list[dict[str, float]]:
        stored = _read(self.folder / "searches" / f"{search}.json", Points)
        return stored.points if stored else []

    def write_points(self, search: str, points: list[dict[str, float]]) -> None:
        write_whole(self.folder / "searches" / f"{search}.json", Points(points=points).model_dump_json().encode())

    def curves(self, run: str) -> dict[str, list[float]]:
        stored = _read(self._run(run) / "curves.json", Curves)
        return stored.curves if stored else {}

    def arrays(self, run: str) -> dict[str, "NDArray[Any]"]:
        from safetensors.numpy import load_file

        return load_file(self._run(run) / "arrays.safetensors")

    def write_run(self, result: Result, curves: dict[str, list[float]], arrays: Mapping[str, "NDArray[Any]"]) -> None:
        """A run exists once its run.json does, so that file comes last."""
        from safetensors.numpy import save

        folder = self._run(result.id)
        write_whole(folder / "arrays.safetensors", save(dict(arrays), {"format_version": str(FORMAT)}))
        write_whole(folder / "curves.json", Curves(curves=curves).model_dump_json().encode())
        write_whole(folder / "run.json", result.model_dump_json(indent=1).encode())
        shutil.rmtree(self.checkpoint(result.id).parent, ignore_errors=True)
        self._progress(result.id).unlink(missing_ok=True)

    def _progress(self, run: str) -> Path:
        return self.work / "progress" / f"{run}.json"

    def started(self) -> set[str]:
        return {path.stem for path in (self.work / "progress").glob("*.json")}

    def progress(self, run: str) -> Progress | None:
        return _read(self._progress(run), Progress)

    def write_progress(self, run: str, progress: Progress) -> None:
        write_whole(self._progress(run), progress.model_dump_json().encode())

    def failure(self, run: str) -> str | None:
        path = self.folder / "failures" / f"{run}.txt"
        return path.read_text(encoding="utf-8") if path.exists() else None

    def write_failure(self, run: str, error: str) -> None:
        write_whole(self.folder / "failures" / f"{run}.txt", error.encode())
        self._progress(run).unlink(missing_ok=True)

    def states(self) -> dict[str, State]:
        running = self.started() if self.is_running() else set()

        def state(run: str) -> State:
            if result := self.result(run):
                return result.status
            return "failed" if self.failure(run) else "running" if run in running else "waiting"

        return {entry.id: state(entry.id) for entry in self.manifest().everything}
