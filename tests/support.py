"""Small encoders, corpora and runs for the tests."""

import itertools
import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from typoblind.config.section import SAMPLE
from typoblind.config.settings import Sweep
from typoblind.results.record import Record
from typoblind.sweep.plan import make_plan
from typoblind.sweep.schedule import Schedule
from typoblind.training.hardware import Hardware
from typoblind.training.run import build_network, execute

ROOT = Path(__file__).parents[1]
SHARED = ROOT.parent / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.is_dir(), reason="needs the real corpora in ../shared/data")

CPU = Hardware(torch.device("cpu"), bf16=False)
DEVICES = [
    "cpu",
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")),
]
SYNTAX = ["object_verb", "adposition", "genitive_noun"]
SEARCHING = {  # settings under which the tiny encoder's adversary learns, and can be fooled
    "conditions": ["baseline", "blind:syntax", "predict:syntax"],
    "lambda": {"search": [0.03, 30], "trials": 4},
    "adversary": {"reads": "mean"},
    "training": {"epochs": 15, "lr": 3e-3, "typology_lr": 3e-2},
}


def write_encoder(folder, kind="bert"):
    """A random two-layer encoder whose word pieces are the sample's letters."""
    from transformers import AutoConfig, AutoModel, BertTokenizer, XLMRobertaTokenizer

    text = "".join(path.read_text(encoding="utf-8") for path in SAMPLE.glob("ud/*"))
    letters = sorted(set(text) - set(" \t\n"))
    if kind == "bert":
        pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{c}" for c in letters)]
        tokenizer = BertTokenizer({piece: n for n, piece in enumerate(pieces)}, do_lower_case=False)
    else:
        pieces = ["<s>", "<pad>", "</s>", "<unk>", "▁", *letters, "<mask>"]
        tokenizer = XLMRobertaTokenizer(vocab=[(piece, -1.0) for piece in pieces])
    tokenizer.save_pretrained(folder)
    config = AutoConfig.for_model(
        kind,
        vocab_size=len(pieces),
        hidden_size=32,
        num_hidden_layers=2,
        num_attention_heads=4,
        intermediate_size=64,
        max_position_embeddings=130,
        type_vocab_size=2 if kind == "bert" else 1,
    )
    model = AutoModel.from_config(config)
    generator = torch.Generator().manual_seed(0)
    with torch.no_grad():  # by name, so that the weights do not depend on how `transformers` starts them
        for name, parameter in sorted(model.named_parameters()):
            noise = 0.1 * torch.randn(parameter.shape, generator=generator)
            parameter.copy_(noise + name.endswith("LayerNorm.weight"))
    model.save_pretrained(folder)
    return folder


def settings_for(encoder, **changes):
    values = {
        "name": "tiny",
        "languages": ["en", "fi", "ja", "tr"],
        "conditions": ["baseline", "blind:syntax", "predict:syntax"],
        "seeds": 1,
        "data": {"dir": str(SAMPLE)},
        "typology": {"groups": {"syntax": SYNTAX}},
        "model": {"encoder": str(encoder), "width": 16},
        "training": {"epochs": 2, "batch_size": 16, "lr": 1e-3},
    }
    for key, value in changes.items():
        both = isinstance(value, dict) and isinstance(values.get(key), dict)
        values[key] = values[key] | value if both else value
    return values


NO_RECORD = Record(Path(__file__).with_name("no such record"))


class Planned:
    """A plan, and its schedule before anything is trained."""

    def __init__(self, settings):
        self.plan = make_plan({"": Sweep.model_validate(settings)})
        self.prepared = self.plan.parts[0].prepared
        self.corpus = self.prepared.corpus
        schedule = Schedule(self.plan.recipes, NO_RECORD)
        self.runs = {entry.id: schedule.runs[entry.id] for entry in schedule.entries}
        self.entries, self.stages = schedule.entries, [run for run in schedule.runs.values() if run.is_stage]


def plan_for(encoder, **changes):
    return Planned(settings_for(encoder, **changes))


def network_for(encoder, condition="blind:syntax", hardware=CPU, **changes):
    plan = plan_for(encoder, conditions=condition, **changes)
    (run,) = plan.runs.values()
    examples = plan.corpus.sample(run.train_size, run.seed)
    return build_network(run, plan.corpus, examples, hardware, NO_RECORD), examples, run


def train_here(planned, folder, hardware=CPU, train=execute):
    """A plan's record, with its searches, trained in this process without Ray."""
    plan, record = planned.plan, Record(folder)
    while True:
        schedule = Schedule(plan.recipes, record)
        record.write_manifest(schedule.manifest(plan.order.manifest.model_copy(update={"token": record.token()})))
        runs = [schedule.runs[entry.id] for entry in schedule.to_train()]
        if not (runs or schedule.open_quests()):
            return record
        for run in runs:
            train(run, plan.corpora[run.corpus], record, hardware)
        for quest in schedule.open_quests():
            from typoblind.sweep.searcher import advance

            advance(quest, record)


def write_files(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def pair_rows(language, count, first=0):
    """Parallel rows with three to a premise. The hypothesis gives the label away."""
    labels = {"entailment": "yes yes", "neutral": "so so", "contradiction": "not not"}
    return [
        (f"{language} {''.join('abdeghiklm'[int(digit)] for digit in str(first + n // 3))}", hint, label)
        for n, (label, hint) in zip(range(count), itertools.cycle(labels.items()), strict=False)
    ]


def tsv(rows):
    return "".join("\t".join(row) + "\n" for row in rows)


def write_xnli(folder, languages=("en", "es", "tr")):
    files = {
        "xnli/train-en.tsv": tsv(pair_rows("en", 96, 1000)),
        "features.csv": (SAMPLE / "features.csv").read_bytes(),
    }
    for language in languages:
        files[f"xnli/dev-{language}.tsv"] = tsv(pair_rows(language, 60))
        files[f"xnli/test-{language}.tsv"] = tsv(pair_rows(language, 12, 500))
    return write_files(folder, files)


def conllu(*sentences):
    """CoNLL-U from sentences such as `The/DET dog/NOUN`."""
    lines = []
    for sentence in sentences:
        for number, word in enumerate(sentence.split(" "), 1):
            form, tag = word.rsplit("/", 1)
            lines.append(f"{number}\t{form}\t_\t{tag}" + "\t_" * 6)
        lines.append("")
    return "\n".join(lines) + "\n"


def command(*arguments):
    return [sys.executable, "-m", "typoblind", *map(str, arguments)]


def typoblind(*arguments, **environment):
    return subprocess.run(
        command(*arguments), capture_output=True, text=True, env=os.environ | environment, timeout=400
    )
