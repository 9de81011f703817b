import pytest
from records import DIVERGED, MISSING, write_record

from typoblind.config.errors import UserError
from typoblind.results.record import Record
from typoblind.results.schema import Progress
from typoblind.results.watch import Watch


def test_states_and_progress(tmp_path):
    record = write_record(tmp_path, {"baseline": [90, DIVERGED, MISSING, MISSING, MISSING]})
    with record.claim():
        record.work.write_progress("baseline-2", Progress(started=0, done=0.5, settings={}, curves={}))
        record.write_failure("baseline-3", "boom")
        assert list(Record(tmp_path).states().values()) == [
            "finished",
            "diverged",
            "running",
            "failed",
            "waiting",
        ]
        assert Watch(record).snapshot().done == pytest.approx(3.5 / 5)
    assert record.states()["baseline-2"] == "waiting"


def test_a_run_cut_short_while_it_was_written_does_not_exist(tmp_path):
    record = write_record(tmp_path, {"baseline": [90]})
    (tmp_path / "runs/baseline-0/run.json").unlink()
    assert (record.has("baseline-0"), record.ended()) == (False, set())


def test_a_sweep_runs_only_once_at_a_time(tmp_path):
    with (
        Record(tmp_path).claim(),
        pytest.raises(UserError, match="already running"),
        Record(tmp_path).claim(),
    ):
        pass


def test_a_folder_of_other_files_is_left_alone(tmp_path):
    (tmp_path / "work").mkdir()
    with pytest.raises(UserError, match="no results"), Record(tmp_path).claim():
        pass
    assert [path.name for path in tmp_path.iterdir()] == ["work"]


@pytest.mark.parametrize(("text", "message"), [('{"format": 99}', "later release"), ('{"form', "damaged")])
def test_a_file_that_cannot_be_read_is_named(tmp_path, text, message):
    record = write_record(tmp_path, {"baseline": [90]})
    (tmp_path / "runs/baseline-0/run.json").write_text(text)
    with pytest.raises(UserError, match=f"run.json: .*{message}"):
        record.result("baseline-0")
