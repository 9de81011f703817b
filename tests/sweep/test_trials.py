import pytest

from typoblind.config.errors import UserError
from typoblind.config.settings import Resources
from typoblind.sweep.trials import TRIAL_SECONDS, Allocation, allocate, deal


@pytest.mark.parametrize(
    ("asked", "nodes", "expected"),
    [
        ({}, [{"CPU": 2}], (1, 2, False, 1)),
        ({"workers": 2}, [{"CPU": 2}], (2, 1, False, 1)),
        ({"trials": 2}, [{"CPU": 2}], (1, 1, False, 2)),
        ({"trials": 9}, [{"CPU": 2}], (1, 1, False, 2)),
        ({}, [{"CPU": 32}], (1, 8, False, 4)),
        ({"workers": 2}, [{"CPU": 4}, {"CPU": 16, "GPU": 4}], (2, 1, True, 2)),
        ({"trials_per_gpu": 3}, [{"CPU": 4, "GPU": 1}], (1, 1, 0.3333, 3)),
        ({"gpu": False}, [{"CPU": 4, "GPU": 1}], (1, 4, False, 1)),
    ],
)
def test_trials_fill_the_devices(asked, nodes, expected):
    assert allocate(Resources(**asked), nodes) == Allocation(*expected)


@pytest.mark.parametrize("asked", [{"workers": 3}, {"cpus": 4}, {"gpu": True}])
def test_what_can_never_fit_is_an_error(asked):
    with pytest.raises(UserError, match="do not fit on 2 core"):
        allocate(Resources(**asked), [{"CPU": 2}])


@pytest.mark.parametrize(
    ("runs", "share", "slots", "expected"),
    [
        (4, 0.01, 1, [[0, 1, 2, 3]]),
        (5, 0.01, 2, [[0, 2, 4], [1, 3]]),
        (2, 0.01, 4, [[0], [1]]),
        (3, 5, 1, [[0], [1], [2]]),
        (8, 0.45, 2, [[0, 2], [1, 3], [4, 6], [5, 7]]),
    ],
)
def test_short_runs_share_a_trial_and_keep_their_order(runs, share, slots, expected):
    allocation = Allocation(1, 1, False, slots)
    assert deal(dict.fromkeys(range(runs), share * TRIAL_SECONDS * allocation.speed), allocation) == expected
