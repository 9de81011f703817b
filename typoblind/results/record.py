"""A sweep's folder of plain files, on a disk or in a bucket."""

import uuid
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, get_args

from typoblind.config.errors import UserError
from typoblind.config.files import cache_folder, fingerprint
from typoblind.results import locks
from typoblind.results.documents import parse, read, write
from typoblind.results.places import Disk, Place, place_of
from typoblind.results.schema import FORMAT, Curves, Manifest, Points, Probe, Probes, Result
from typoblind.results.spending import Spending
from typoblind.results.work import Work

if TYPE_CHECKING:
    from numpy.typing import NDArray

    from typoblind.config.runs import Run

State = Literal["finished", "running", "waiting", "diverged", "failed"]
STATES: tuple[State, ...] = get_args(State)
LOG = "ray.log"


class Record:
    def __init__(self, location: str | Path) -> None:
        self.root = place_of(location)
        self.in_bucket = not isinstance(self.root, Disk)
        parent, _, name = str(self.root).rpartition("/")
        self.folder = (
            cache_folder() / "buckets" / fingerprint(parent) / name if self.in_bucket else Path(str(self.root))
        )
        """On this machine: the record itself, or for a bucket the place of its report, log and MLflow database."""
        self.report = self.folder / "report"
        self.log = self.folder / LOG
        self.work = Work(self.root / "work")
        self.spending = Spending(self.root / "spent")
        self._results: dict[str, Result] = {}
        self._recorded: set[str] = set()
        self._manifest: tuple[bytes, Manifest] | None = None

    @staticmethod
    def under(out: str | Path, name: str) -> "Record":
        return Record(str(place_of(out) / name))

    @staticmethod
    def find_all(location: str | Path) -> list["Record"]:
        """The sweep at `location`, or the sweeps under it."""
        place = place_of(location)
        inner = [place] if (place / "sweep.json").exists() else [place / name for name in sorted(place.names())]
        if found := [Record(str(folder)) for folder in inner if (folder / "sweep.json").exists()]:
            return found
        raise UserError(f"{location}: no results here; name a folder that `typoblind run` wrote")

    @staticmethod
    def find(location: str | Path) -> "Record":
        first, *others = Record.find_all(location)
        if others:
            names = ", ".join(f"{location}/{record.folder.name}" for record in (first, *others))
            raise UserError(f"{location}: holds several sweeps; name one of {names}")
        return first

    def lock(self) -> AbstractContextManager[object]:
        """Against other commands on this machine, and on those that share its disk."""
        return locks.lock(self.folder, self.root)

    @contextmanager
    def claim(self) -> Iterator[None]:
        """Holds the record for one `typoblind run`, with an empty work folder."""
        self._check_owned()
        with self.lock(), locks.lease(self.root, self.folder) if self.in_bucket else nullcontext():
            (self.root / "failures").delete()
            self._drop_spent_checkpoints()
            self.work.claim()
            try:
                yield
            finally:
                self.work.place.delete()
                self._drop_spent_checkpoints()

    def _drop_spent_checkpoints(self) -> None:
        """A worker can die between recording its run and deleting the checkpoint."""
        for run in filter(self.has, (self.root / "checkpoints").names()):
            (self.root / "checkpoints" / run).delete()

    def _check_owned(self) -> None:
        """A record deletes and replaces files, so it never moves into a folder that holds others'."""
        names = set(self.root.names())
        if names - {".DS_Store"} and not names & {"sweep.json", ".lock", "leases"}:
            raise UserError(f"{self.root}: holds files that are no results; change `name` or --out")

    def is_running(self) -> bool:
        if self.in_bucket:
            return locks.is_leased(self.root)
        return self.work.is_claimed() and locks.is_locked(self.folder)

    def manifest(self) -> Manifest:
        """The same object for as long as the file stays the same."""
        place = self.root / "sweep.json"
        if (content := place.read()) is None:
            raise UserError(f"{self.root}: no sweep.json; run the sweep again to write it")
        if not self._manifest or self._manifest[0] != content:
            self._manifest = content, parse(place, content, Manifest)
        return self._manifest[1]

    def token(self) -> str:
        manifest = read(self.root / "sweep.json", Manifest)
        return manifest.token if manifest else uuid.uuid4().hex

    def write_manifest(self, manifest: Manifest) -> None:
        write(self.root / "sweep.json", manifest)

    def _run(self, run: str) -> Place:
        return self.root / "runs" / run

    def has(self, run: str) -> bool:
        return (self._run(run) / "run.json").exists()

    def lacks(self, run: "Run") -> bool:
        return not self.has(run.id) or (run.is_stage and not self.weights(run.id).exists())

    def recorded(self) -> set[str]:
        """Asks only about runs that it has not seen recorded, so that watching a long sweep stays cheap."""
        if self.in_bucket and not self._recorded:  # one listing, where each question is a request
            self._recorded = {name.split("/")[0] for name in (self.root / "runs").files() if name.endswith("/run.json")}
        names = set((self.root / "runs").names())
        self._recorded = {run for run in names if run in self._recorded or self.has(run)}
        return set(self._recorded)

    def failed(self) -> set[str]:
        return {name.removesuffix(".txt") for name in (self.root / "failures").files()}

    def ended(self) -> set[str]:
        return self.recorded() | self.failed()

    def stamp(self) -> list[tuple[str, float]]:
        """Changes whenever a run is recorded, is probed or fails."""
        runs = (self.root / "runs").files().items()
        documents = (item for item in runs if item[0].endswith(("/run.json", "/probes.json")))
        return sorted([*documents, *(self.root / "failures").files().items()])

    def result(self, run: str) -> Result | None:
        if run not in self._results and (result := read(self._run(run) / "run.json", Result)):
            self._results[run] = result
        return self._results.get(run)

    def weights(self, run: str) -> Place:
        return self._run(run) / "weights.safetensors"

    def checkpoint(self, run: str) -> Place:
        return self.root / "checkpoints" / run / "state.safetensors"

    def probes(self, run: str) -> dict[str, list[Probe]]:
        stored = read(self._run(run) / "probes.json", Probes)
        return stored.groups if stored else {}

    def write_probes(self, run: str, groups: dict[str, list[Probe]]) -> None:
        write(self._run(run) / "probes.json", Probes(groups=groups))

    def points(self, search: str) -> list[dict[str, float]]:
        stored = read(self.root / "searches" / f"{search}.json", Points)
        return stored.points if stored else []

    def write_points(self, search: str, points: list[dict[str, float]]) -> None:
        write(self.root / "searches" / f"{search}.json", Points(points=points))

    def curves(self, run: str) -> dict[str, list[float]]:
        stored = read(self._run(run) / "curves.json", Curves)
        return stored.curves if stored else {}

    def arrays(self, run: str) -> dict[str, "NDArray[Any]"]:
        from safetensors.numpy import load_file

        with (self._run(run) / "arrays.safetensors").fetched() as path:
            return load_file(path)

    def write_run(self, result: Result, curves: dict[str, list[float]], arrays: Mapping[str, "NDArray[Any]"]) -> None:
        """A run exists once its run.json does, so that file comes last."""
        from safetensors.numpy import save

        folder = self._run(result.id)
        (folder / "arrays.safetensors").write(save(dict(arrays), {"format_version": str(FORMAT)}))
        write(folder / "curves.json", Curves(curves=curves))
        (folder / "run.json").write(result.model_dump_json(indent=1).encode())
        (self.root / "checkpoints" / result.id).delete()
        self.work.end_progress(result.id)

    def failure(self, run: str) -> str | None:
        content = (self.root / "failures" / f"{run}.txt").read()
        return None if content is None else content.decode()

    def write_failure(self, run: str, error: str) -> None:
        (self.root / "failures" / f"{run}.txt").write(error.encode())
        self.work.end_progress(run)

    def states(self) -> dict[str, State]:
        running = self.work.started() if self.is_running() else set()
        recorded, failed = self.recorded(), self.failed()

        def state(run: str) -> State:
            if run in recorded and (result := self.result(run)):
                return result.status
            return "failed" if run in failed else "running" if run in running else "waiting"

        return {entry.id: state(entry.id) for entry in self.manifest().everything}
