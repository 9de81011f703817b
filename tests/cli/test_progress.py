from typoblind.cli.progress import progress_display
from typoblind.results.watch import Snapshot


def test_a_log_hears_of_each_tenth_of_one_long_run(capsys):
    with progress_display() as show:
        for percent in range(100):
            show(Snapshot(runs=1, ended=0, running=[], done=percent / 100, seconds_left=60 * (100 - percent)))
    lines = capsys.readouterr().out.splitlines()
    assert (len(lines), lines[5]) == (10, "0/1 runs, about 0:50:00 left")
