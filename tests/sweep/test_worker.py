"""A trial's worker, started again by hand as Ray Train would."""

import dataclasses
import os
from contextlib import contextmanager

import pytest
import torch
from support import plan_for

from typoblind.config.settings import Model, Resources
from typoblind.results.record import Record
from typoblind.results.schema import Attempts
from typoblind.sweep.estimate import estimate
from typoblind.sweep.trials import STARTS, Allocation, Trial
from typoblind.sweep.worker import work

CPU = torch.device("cpu")


@contextmanager
def claimed(bert, folder):
    plan, record = plan_for(bert, conditions="baseline", seeds=2), Record(folder)
    with record.claim():
        record.work.corpus(plan.corpus.fingerprint).write(plan.corpus.to_bytes())
        yield record, Trial(str(folder), list(plan.runs.values()), Allocation(1, 1, 0, 1), Resources(), None)


def test_a_run_that_lacks_memory_twice_fails_with_the_setting_to_change_and_the_next_goes_on(bert, tmp_path):
    with claimed(bert, tmp_path) as (record, trial):
        huge = trial.runs[0] = dataclasses.replace(trial.runs[0], model=Model(width=2**50))
        for failed in (set(), {huge.id}):
            with pytest.raises(RuntimeError):
                work(trial, CPU)
            assert record.failed() == failed
        work(trial, CPU)
        assert record.failure(huge.id).splitlines()[-1].startswith("out of memory; raise resources.accumulate")
        assert record.recorded() == {trial.runs[1].id}


def test_a_run_that_keeps_killing_its_worker_is_given_up(bert, tmp_path):
    with claimed(bert, tmp_path) as (record, trial):
        record.work.write_attempts(trial.runs[0].id, Attempts(starts=STARTS))
        work(trial, CPU)
        assert ("kept dying" in record.failure(trial.runs[0].id), record.recorded()) == (True, {trial.runs[1].id})


def test_a_worker_does_not_use_its_cpu_in_place_of_a_gpu(bert, tmp_path):
    with claimed(bert, tmp_path) as (record, trial):
        assert "torch cannot use" in work(dataclasses.replace(trial, allocation=Allocation(1, 1, 1, 1)), CPU)
        assert not record.recorded()


def test_an_estimate_leaves_no_results(bert, tmp_path, monkeypatch):
    monkeypatch.setattr("os.environ", dict(os.environ))
    found = estimate(plan_for(bert).plan, Record(tmp_path / "out"))
    assert (found.seconds > 0, found.slots >= 1, list(tmp_path.iterdir())) == (True, True, [])
