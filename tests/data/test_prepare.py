"""From folders, patterns and the Hub's layout to a corpus."""

import json

import numpy as np
import pytest
from support import ROOT, SHARED, conllu, needs_shared, pair_rows, plan_for, tsv, write_files, write_xnli

from typoblind.config.errors import UserError
from typoblind.config.sweepfile import load_sweep
from typoblind.config.tasks import TASKS, UPOS
from typoblind.data import encoded
from typoblind.data.hub import PINNED
from typoblind.sweep.plan import make_plan
from typoblind.typology import catalogue

NER = "Oslo\tB-LOC\nis\tO\n\nAda\tB-PER\nLee\tI-PER\n\n"
POS = conllu("a/DET dog/NOUN", "run/VERB")


def planned(bert, folder, task, languages, **changes):
    data = {"dir": folder and str(folder)} | changes.pop("data", {})
    return plan_for(bert, tasks=task, languages=languages, conditions="baseline", data=data, **changes)


def texts(examples):
    return {tuple(pieces) for pieces in np.split(examples.pieces, np.cumsum(examples.lengths)[:-1])}


def test_a_release_of_ud_has_one_default_treebank_a_language(bert, tmp_path):
    names = {
        "Russian-GSD": "ru_gsd",
        "Russian-Taiga": "ru_taiga",
        "Old_Russian-RNC": "orv_rnc",
        "Norwegian-A": "no_a",
        "Norwegian-B": "no_b",
    }
    files = {f"ud-treebanks-v2.6/UD_{n}/{c}-ud-{s}.conllu": POS for n, c in names.items() for s in ("train", "test")}
    write_files(tmp_path, files)

    def sources(languages, **treebanks):
        return [
            c.source
            for c in planned(bert, tmp_path, "pos", languages, data={"treebanks": treebanks}).prepared.counts.values()
        ]

    assert sources(["ru", "orv"]) == ["orv_rnc", "ru_gsd"]
    assert sources(["ru", "no"], RUS="Taiga", no="b") == ["no_b", "ru_taiga"]
    with pytest.raises(UserError, match=r"no has the treebanks a, b; .*data.treebanks.no"):
        sources(["no"])


def test_released_and_xtreme_layouts_give_the_same_corpus(bert, tmp_path):
    languages, header = ["de", "en"], [("id", "sentence1", "sentence2", "label")]
    rows = {(code, s): pair_rows(code, 30, n) for code in languages for n, s in ((0, "dev"), (50, "test"))}
    english = pair_rows("en", 9, 900)

    def binary(of, ids=False):
        return [(str(n),) * ids + (a, b, str(n % 2)) for n, (a, b, _) in enumerate(of)]

    xtreme = {"xnli/train-en.tsv": tsv(english), "pawsx/train-en.tsv": tsv(binary(english))}
    released = {
        "multinli_1.0/multinli_1.0_train.txt": tsv(
            [("sentence1", "sentence2", "gold_label"), *english, ("a", "b", "-")]
        )
    }
    released["x-final/en/train.tsv"] = released["x-final/de/translated_train.tsv"] = tsv(header + binary(english, True))
    for (code, split), of in rows.items():
        xtreme |= {f"xnli/{split}-{code}.tsv": tsv(of), f"pawsx/{split}-{code}.tsv": tsv(binary(of))}
        released[f"x-final/{code}/{split}_2k.tsv"] = tsv(header + binary(of, True))
        name = f"XNLI-1.0/xnli.{split}.tsv"
        released[name] = released.get(name, "language\tsentence1\tsentence2\tgold_label\n") + tsv(
            (code, *row) for row in of
        )
        for part in ("train", split):
            xtreme[f"panx/{part}-{code}.tsv"] = NER
            released[f"panx_dataset/{code}/{part}"] = "".join(
                f"{code}:" * (line != "\n") + line for line in NER.splitlines(True)
            )
    a, b = (
        planned(bert, write_files(tmp_path / n, f), ["ner", "xnli", "pawsx"], languages)
        for n, f in (("a", xtreme), ("b", released))
    )
    assert len(a.runs) == 3
    assert a.runs.keys() == b.runs.keys()


def test_no_held_back_premise_is_trained_on_in_any_language(bert, tmp_path):
    write_xnli(tmp_path)
    rows = {code: pair_rows(code, 300) for code in ("en", "es", "tr")}
    for n in range(0, 300, 6):  # two English premises are one in Spanish, and Turkish lacks some rows
        rows["es"][n + 3] = (rows["es"][n][0], *rows["es"][n + 3][1:])
    rows["tr"][4:11] = [("NS", "NS", row[2]) for row in rows["tr"][4:11]]
    files = {f"xnli/dev-{code}.tsv": tsv(of) for code, of in rows.items()}
    write_files(tmp_path, files | {"xnli/train-en.tsv": tsv(pair_rows("en", 330))})
    prepared = planned(bert, tmp_path, "xnli", list(rows)).prepared
    separator = prepared.corpus.splits["dev"]["en"].pieces[-1]

    def premises(examples):  # without the two letters that name the language
        return {pieces[3 : pieces.index(separator)] for pieces in texts(examples)}

    held = set().union(*map(premises, prepared.corpus.splits["dev"].values()))
    trained = [*prepared.corpus.splits["train"].values(), prepared.english.splits["train"]["en"]]
    assert (len(held), [len(premises(examples)) > 5 for examples in trained]) == (10, [True] * 4)
    assert not held & set().union(*map(premises, trained))
    assert prepared.counts["tr"].dropped == {"no text": 7}


def test_dev_files_that_are_not_parallel_are_refused(bert, tmp_path):
    write_files(write_xnli(tmp_path), {"xnli/dev-es.tsv": tsv(pair_rows("es", 60)[1:])})
    with pytest.raises(UserError, match=r"dev-es.tsv: 100% of its labels differ"):
        planned(bert, tmp_path, "xnli", ["en", "es"])


def test_an_own_corpus_brings_its_languages_and_labels(bert, tmp_path):
    text = "Ada B-PER\ncafe\u0301 O\n\nJune B-DATE\n\n"
    files = {f"{code}/{split}.txt": text for code in ("yor", "pcm") for split in ("train", "test")}
    write_files(
        tmp_path, files | {"HAU/test.txt": text.replace("e\u0301", "é"), "yor/valid.txt": text, "old/test.md": ""}
    )
    own = {"corpora": {"masakha": {"files": str(tmp_path / "{lang}/{split}.txt")}}}
    prepared = planned(bert, None, "masakha", None, **own).prepared
    corpus = prepared.corpus
    assert (corpus.labels, corpus.metric) == (("B-DATE", "B-PER", "I-DATE", "I-PER", "O"), "span_f1")
    assert [list(corpus.splits[split]) for split in ("train", "dev", "test")] == [
        ["pcm", "yo"],
        ["yo"],
        ["ha", "pcm", "yo"],
    ]
    assert texts(corpus.splits["test"]["ha"]) == texts(corpus.splits["test"]["yo"])
    assert (prepared.counts["yo"].seen, prepared.counts["ha"].seen) == (1, 0)
    write_files(tmp_path, {"pcm/test.txt": text + "x B-ORG\n"})
    with pytest.raises(UserError, match=r"pcm/test.txt:6: 'B-ORG' is not a label in the training data"):
        planned(bert, None, "masakha", None, **own)


def test_a_task_goes_without_a_language_only_if_it_never_had_it(bert, tmp_path):
    write_files(
        write_xnli(tmp_path), {f"wikiann/{s}-{code}.tsv": NER for code in ("en", "fi", "de") for s in ("train", "test")}
    )
    assert planned(bert, tmp_path, ["ner", "xnli"], ["en", "fi"]).plan.notes == [
        "xnli has no data for fi and goes without."
    ]
    for tasks, language in ((["ner", "xnli"], "de"), (["xnli"], "fi")):
        with pytest.raises(UserError, match=f"no xnli data for {language} .*add xnli/test-{language}.tsv"):
            planned(bert, tmp_path, tasks, ["en", language])


def test_the_cache_gives_the_same_corpus_and_follows_the_files(bert, tmp_path, cache, monkeypatch):
    first = planned(bert, write_xnli(tmp_path), "xnli", ["en", "es"])
    with monkeypatch.context() as patch:
        patch.delattr(encoded, "encode_pairs")
        again = planned(bert, tmp_path, "xnli", ["en", "es"])
    assert (again.runs.keys(), again.prepared.counts) == (first.runs.keys(), first.prepared.counts)
    for path in cache.glob("encoded/*"):
        path.write_bytes(path.read_bytes()[:100])
    assert planned(bert, tmp_path, "xnli", ["en", "es"]).runs.keys() == first.runs.keys()
    write_files(tmp_path, {"xnli/test-es.tsv": tsv(pair_rows("es", 12, 600))})
    assert planned(bert, tmp_path, "xnli", ["en", "es"]).runs.keys() != first.runs.keys()


def write_hub_copy(folder, configs, features):
    """A data set as the Hub stores it: Parquet files, and a card that lists each config's."""
    from datasets import Dataset, Features

    card = []
    for config, splits in configs.items():
        paths = {split: f"{config}/{split}-00000-of-00001.parquet" for split in splits}
        card.append({"config_name": config, "data_files": [{"split": s, "path": p} for s, p in paths.items()]})
        for split, rows in splits.items():
            (folder / config).mkdir(parents=True, exist_ok=True)
            columns = dict(zip(features, map(list, zip(*rows, strict=True)), strict=True))
            Dataset.from_dict(columns, Features(features)).to_parquet(folder / paths[split])
    (folder / "README.md").write_text(f"---\nconfigs: {json.dumps(card)}\n---\n")


def test_the_hubs_layout_gives_the_same_runs_as_files(bert, tmp_path, cache, monkeypatch):
    from datasets import ClassLabel, List, Value

    text, words = Value("string"), List(Value("string"))
    nli = {"train": pair_rows("en", 96, 1000), "validation": pair_rows("en", 60), "test": pair_rows("en", 12, 500)}
    paws = {split: [(n, a, b, n % 2) for n, (a, b, _) in enumerate(rows)] for split, rows in nli.items()}
    tagged = [(["Oslo", "is"], ["B-LOC", "O"], ["en"] * 2), (["Ada", "Lee"], ["B-PER", "I-PER"], ["en"] * 2)]
    parsed = [
        (["a", "dog"], ["DET", "NOUN"], ["DT", "NN"], [2, 0], ["det", "root"]),
        (["run"], ["VERB"], ["VB"], [0], ["root"]),
    ]
    layouts = {
        "pos": (
            "en_ewt",
            dict.fromkeys(["train", "dev", "test"], parsed),
            {"tokens": words, "upos": words, "xpos": words, "head": List(Value("int32")), "deprel": words},
        ),
        # The names are in another order than ours, to show that they are read.
        "ner": (
            "en",
            dict.fromkeys(nli, tagged),
            {"tokens": words, "ner_tags": List(ClassLabel(names=sorted(TASKS["ner"].labels))), "langs": words},
        ),
        "xnli": (
            "en",
            nli,
            {"premise": text, "hypothesis": text, "label": ClassLabel(names=sorted(TASKS["xnli"].labels))},
        ),
        "pawsx": (
            "en",
            paws,
            {"id": Value("int32"), "sentence1": text, "sentence2": text, "label": ClassLabel(names=["0", "1"])},
        ),
    }
    for task, (config, splits, features) in layouts.items():
        write_hub_copy(cache / "hub" / PINNED[task][0], {config: splits}, features)
    files = {
        f"pawsx/{s.replace('validation', 'dev')}-en.tsv": tsv((a, b, str(y)) for _, a, b, y in rows)
        for s, rows in paws.items()
    }
    for split in ("train", "dev", "test"):
        files |= {f"wikiann/{split}-en.tsv": NER, f"en_ewt-ud-{split}.conllu": POS}
    folder = write_files(write_xnli(tmp_path / "data"), files)
    monkeypatch.setattr(catalogue.Catalogue, "need_wals", lambda self: None)  # it has a test of its own

    hub = planned(bert, None, list(layouts), ["en"])
    assert hub.runs.keys() == planned(bert, folder, list(layouts), ["en"]).runs.keys()
    assert (len(hub.runs), hub.corpus.labels, hub.prepared.links) == (4, UPOS, {"en": {"det NOUN DET <": 1}})
    own = planned(bert, None, "mine", ["en"], corpora={"mine": {"hub": PINNED["ner"][0]}}).corpus
    assert (own.labels, own.metric) == (("B-LOC", "B-PER", "I-LOC", "I-PER", "O"), "span_f1")
    with pytest.raises(UserError, match="has no config 'fi'"):
        planned(bert, None, "ner", ["fi"])


def test_a_failed_download_says_what_to_fetch_and_where_to_put_it(bert, cache):
    with pytest.raises(UserError, match=f"`hf download some/set --repo-type dataset .* to {cache}/hub/some/set"):
        planned(bert, None, "mine", ["en"], corpora={"mine": {"hub": "some/set"}})


@needs_shared
def test_the_papers_sweep_finds_all_its_languages(bert):
    plan = make_plan(load_sweep(ROOT / "sweeps/paper.yaml", [f"model.encoder={bert}"], SHARED))
    assert [len(part.prepared.counts) for part in plan.parts] == [33, 40, 15, 7]
    kazakh = plan.parts[0].prepared.counts["kk"]
    assert kazakh.used == {"train": 31, "test": 600}
    assert len(plan.parts[1].recipe.part.similarities["embeddings"].languages) == 25
