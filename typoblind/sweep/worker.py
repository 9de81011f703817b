"""What each of a trial's workers does: its runs in turn, and their retries."""

import traceback
from contextlib import nullcontext
from functools import lru_cache

import torch

from typoblind.config.runs import Run
from typoblind.data.examples import Corpus
from typoblind.results.record import Record
from typoblind.results.schema import Attempts
from typoblind.sweep.trials import LESS_MEMORY, STARTS, Trial
from typoblind.training.checkpoint import StoppedError
from typoblind.training.hardware import Hardware
from typoblind.training.run import execute


def work(trial: Trial, device: torch.device) -> str | None:
    """Returns what keeps these workers from training at all.

    A run's error takes them all down, and Ray Train starts them again on the runs that are left.
    """
    record, allocation = Record(trial.record), trial.allocation
    torch.set_num_threads(allocation.cpus)
    hardware = Hardware.of_process(device, trial.resources)
    if not all(hardware.gather(record.work.is_claimed())):
        return f"a worker does not see {record.root}; use a bucket, or a folder that all machines share"
    if not all(hardware.gather(device.type == "cuda" or not allocation.gpu)):
        return "a worker has a GPU that its torch cannot use; check its driver, or set resources.gpu to false"

    @lru_cache(maxsize=2)
    def corpus(fingerprint: str) -> Corpus:
        with record.work.corpus(fingerprint).fetched() as path:
            return Corpus.load(path)

    with record.spending.metered(allocation.devices) if hardware.rank == 0 else nullcontext():
        for run in trial.runs:
            if not hardware.gather(hardware.rank == 0 and _begin(run, record))[0]:
                continue
            try:
                execute(run, corpus(run.corpus), record, hardware)
            except StoppedError:
                if hardware.rank == 0:
                    record.work.end_progress(run.id)
                break
            except Exception as error:
                _note(error, run, record)
                raise
    return None


def _begin(run: Run, record: Record) -> bool:
    """Whether to train the run now."""
    if record.work.is_stopping() or record.failure(run.id) or not record.lacks(run):
        return False
    attempts = record.work.attempts(run.id)
    if run.start and not record.weights(run.start.id).exists():
        problem = "its English stage failed or diverged"
    elif attempts.starts >= STARTS:
        problem = attempts.error or f"its workers kept dying; if they lacked memory, {LESS_MEMORY}"
    else:
        record.work.write_attempts(run.id, Attempts(starts=attempts.starts + 1, error=attempts.error))
        return True
    record.write_failure(run.id, problem)
    return False


def _note(error: Exception, run: Run, record: Record) -> None:
    """A run has failed when it raises the same error in two starts. Its last line is what the user is shown."""
    text, attempts = "".join(traceback.format_exception(error)), record.work.attempts(run.id)
    if isinstance(error, torch.distributed.DistError) or "gloo" in str(error):  # most likely it only saw a peer go
        if not attempts.error:
            record.work.write_attempts(run.id, Attempts(starts=attempts.starts, error=text))
        return
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate memory" in str(error):
        text += f"out of memory; {LESS_MEMORY}\n"
    if attempts.error.splitlines()[-1:] == text.splitlines()[-1:] and attempts.starts > 1:
        record.write_failure(run.id, text)
    else:
        record.work.write_attempts(run.id, Attempts(starts=attempts.starts, error=text))
