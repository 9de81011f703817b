"""One Ray Tune searcher for all of a sweep's searches, so that they share the cluster."""

from collections.abc import Callable
from typing import Any

from ray.tune.search import Searcher

from typoblind.config.runs import Run
from typoblind.results.record import Record
from typoblind.sweep.samplers import next_point
from typoblind.sweep.schedule import Schedule
from typoblind.sweep.searches import Quest


def waiting_runs(quest: Quest, record: Record) -> list[Run]:
    waiting = (trial for trial in quest.state(record).trials if trial.status == "waiting")
    return [run for trial in waiting for run in quest.runs(trial.point) if not record.has(run.id)]


def advance(quest: Quest, record: Record) -> list[Run]:
    """The runs of a search's next trial; none if it has ended, or is held up by a failure.

    A point is stored before it is trained, so that one that is cut short is tried again.
    """
    while (search := quest.state(record)).status == "open":
        if runs := waiting_runs(quest, record):
            return [] if any(record.failure(run.id) for run in runs) else runs
        ended = search.trials[quest.has_check :]
        record.write_points(quest.id, [*(trial.point for trial in ended), next_point(quest.rule, quest.space, ended)])
    return []


class Searches(Searcher):  # type: ignore[misc]
    """A search has one trial going at a time. Each point then rests on all before it, whatever the cluster."""

    def __init__(self, refresh: Callable[[], Schedule], ended: Callable[[list[Run]], None]) -> None:
        super().__init__(metric="runs", mode="max")
        self._refresh, self._ended = refresh, ended
        self._busy: dict[str, tuple[str, list[Run]]] = {}
        self._idle = False

    def suggest(self, trial_id: str) -> dict[str, Any] | str | None:
        if self._idle:  # Tune asks many times a second
            return None
        schedule = self._refresh()
        taken = {search for search, _ in self._busy.values()}
        training = {run.id for _, runs in self._busy.values() for run in runs}
        for quest in () if schedule.record.work.is_stopping() else schedule.open_quests():
            runs = [] if quest.id in taken else advance(quest, schedule.record)
            if runs and not any(run.id in training for run in runs):  # variants' searches can meet at a point
                self._busy[trial_id] = quest.id, runs
                self._refresh()
                return {"search": quest.id}
        self._idle = bool(self._busy)
        return None if self._busy else str(Searcher.FINISHED)

    def on_trial_complete(self, trial_id: str, result: dict[str, Any] | None = None, error: bool = False) -> None:
        self._ended(self._busy.pop(trial_id)[1])
        self._idle = False

    def save(self, checkpoint_path: str) -> None:
        """Tune asks for this now and then, but the record already holds all the state."""
