from pathlib import Path

import pytest

from typoblind.config.errors import UserError
from typoblind.config.sweepfile import load_sweep


@pytest.fixture
def load(tmp_path):
    def load(text, *overrides, data=None):
        (tmp_path / "my.yaml").write_bytes(text.encode())
        return load_sweep(tmp_path / "my.yaml", overrides, data)

    return load


def test_yaml_is_read_as_users_mean_it(load):
    sweep = load(
        "\ufefflanguages: [no, EN, eng, deu, wol, nan]\r\ntraining: {lr: 5e-5}\r\ntasks: POS\r\ndata:\r\n"
        "conditions: [Baseline, blind:Syntax, predict: 83A]\r\nseeds: 2\r\n"
    )[""]
    assert sweep.languages == ("no", "en", "de", "wo", "nan")
    assert (sweep.name, sweep.tasks, sweep.training.lr, sweep.seeds) == ("my", ("pos",), 5e-5, (0, 1))
    assert [*map(str, sweep.conditions)] == ["baseline", "blind:syntax", "predict:83A"]


def test_paper_stands_for_nine_conditions(load):
    assert len(load("conditions: paper")[""].conditions) == 9
    assert len(load("conditions: [paper, baseline, 'blind:83A']")[""].conditions) == 10


@pytest.mark.parametrize(
    ("text", "overrides", "blind", "predict"),
    [
        ("2", [], (2,), (2,)),
        ("[0.1, 1]", [], (0.1, 1), (0.1, 1)),
        ("{blind: [0, 3]}", [], (0, 3), (1,)),
        ("2", ["lambda.blind=5"], (5,), (2,)),
    ],
)
def test_lambda(load, text, overrides, blind, predict):
    strengths = load(f"lambda: {text}", *overrides)[""].strengths
    assert (strengths.blind.values, strengths.predict.values) == (blind, predict)


def test_a_search_serves_both_modes_until_one_is_set_apart(load):
    text = "lambda: {search: [0.01, 10], also: 1}\ntraining: {epochs: 2, lr: {search: [1e-5, 1e-4], trials: 3}}"
    sweep = load(text, "lambda.trials=5", "lambda.predict.trials=2")[""]
    assert (sweep.strengths.blind.searched.trials, sweep.strengths.predict.searched.trials) == (5, 2)
    assert (sweep.strengths.blind.values, sweep.training.epochs) == ((1,), 2)
    assert {name: searched.search for name, searched in sweep.searched.items()} == {"lr": (1e-5, 1e-4)}


def test_variants_change_only_what_they_name(load):
    sweeps = load(
        "training: {epochs: 7, lr: 1e-4}\nvariants: {a: {data.train_size: 9}, 10: {training: {epochs: 1}}}",
        "training.batch_size=4",
    )
    seen = {name: (s.data.train_size, s.training.epochs, s.training.lr) for name, s in sweeps.items()}
    assert seen == {"": ("paper", 7, 1e-4), "a": (9, 7, 1e-4), "10": ("paper", 1, 1e-4)}
    assert {sweep.training.batch_size for sweep in sweeps.values()} == {4}


def test_paths_start_from_the_sweep_file_but_from_the_shell_on_the_command_line(load, tmp_path):
    assert load("data: {dir: corpora}")[""].data.dir == tmp_path / "corpora"
    assert load("data: {dir: corpora}", data=Path("other"))[""].data.dir == Path.cwd() / "other"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("seeds: 2\nlamda: 1", "my.yaml:2: lamda: unknown key; did you mean 'lambda'"),
        ("seeds: 2\ntraining:\n  lr: 1\n  epoch: 2", ":4: training.epoch: .*'epochs'"),
        ("languages:\n- en\n- German", ":3: languages: 'German' is not an ISO 639.*write 'de'"),
        ("conditions: [bind:syntax]", "did you mean 'blind'"),
        ("conditions: [blind]", "names no group"),
        ("lambda: -1", ":1: lambda.*greater than or equal to 0"),
        ("lambda: .nan", "finite"),
        ("training: {epochs: true}", "true is not a number"),
        ("training: {epochs: 1.5}", "training.epochs: .*integer"),
        ("training: 3", "key: value"),
        ("seeds: 0", "not a count"),
        ("seeds: []", "empty"),
        ("seeds: 1\nseeds: 2", ":2: found duplicate key"),
        ("seeds: [1\nname: x", ":2: .*correct the YAML"),
        ("name: ../up", "cannot name a results folder"),
        ("tasks: [poss]", "did you mean 'pos'"),
        ("variants:\n  a: {data.trainsize: 1}", ":2: variants.a.data.trainsize: .*'train_size'"),
        ("variants: {a: {resources.workers: 2}}", "for the whole sweep"),
        ("seeds: 1\nlambda:\n  trials: 3\n  search: [0, 1]", ":4: lambda.*search: .*start above 0"),
        ("lambda: {search: [2, 1]}", "first value must be below"),
        ("lambda: {search: 1}", "lowest and the highest"),
        ("lambda: {search: [1, 2], trails: 3}", "did you mean 'trials'"),
        ("lambda: {trials: 3}", "search: missing"),
        ("lambda: {search: [1, 2], rule: fooled}", "under lambda.blind"),
        ("lambda: {placebo: 2}", "unknown key"),
        ("training: {typology_lr: {search: [0.1, 1]}}", "training.typology_lr: .*baseline"),
        ("training: {epochs: {search: [0.5, 3]}}", "training.epochs: 0.5 is no value"),
        ("training: {lrr: {search: [0.1, 1]}}", "did you mean 'lr'"),
        ("data: {train_size: 0}", "data.train_size: should be greater"),
        ("conditions: ['placebo:language']", "controls nothing"),
        ("corpora: {mine: {files: a/b.txt}}", "corpora.mine.files: needs {lang}"),
        ("corpora: {ner: {hub: a/b}}", "a name other than"),
        ("", "not a sweep file"),
    ],
)
def test_mistakes_get_one_line_with_their_place(load, text, message):
    with pytest.raises(UserError, match=message) as caught:
        load(text)
    assert "\n" not in str(caught.value)


def test_a_mistake_in_an_override_is_not_blamed_on_the_file(load):
    with pytest.raises(UserError, match=r"^--set: training\.epocs: .*'epochs'"):
        load("seeds: 1", "training.epocs=2")
