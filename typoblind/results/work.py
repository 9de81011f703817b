"""What only a sweep in progress needs. Driver and workers talk through these files."""

from typoblind.results.documents import read, write
from typoblind.results.places import Place
from typoblind.results.schema import Attempts, Progress


class Work:
    def __init__(self, place: Place) -> None:
        self.place = place

    def claim(self) -> None:
        self.place.delete()
        (self.place / "claimed").write(b"claimed")

    def is_claimed(self) -> bool:
        return (self.place / "claimed").exists()

    def corpus(self, fingerprint: str) -> Place:
        return self.place / "corpora" / f"{fingerprint}.safetensors"

    def encoder(self, fingerprint: str) -> Place:
        """A user's own encoder, for the workers of a cluster."""
        return self.place / "encoders" / fingerprint

    def started(self) -> set[str]:
        return {name.removesuffix(".json") for name in (self.place / "progress").files()}

    def _progress(self, run: str) -> Place:
        return self.place / "progress" / f"{run}.json"

    def progress(self, run: str) -> Progress | None:
        return read(self._progress(run), Progress)

    def write_progress(self, run: str, progress: Progress) -> None:
        write(self._progress(run), progress)

    def end_progress(self, run: str) -> None:
        self._progress(run).delete()

    def attempts(self, run: str) -> Attempts:
        return read(self.place / "attempts" / f"{run}.json", Attempts) or Attempts()

    def write_attempts(self, run: str, attempts: Attempts) -> None:
        write(self.place / "attempts" / f"{run}.json", attempts)

    def ask_to_stop(self) -> None:
        (self.place / "stop").write(b"stop")

    def is_stopping(self) -> bool:
        return (self.place / "stop").exists()
