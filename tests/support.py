"""Small encoders, corpora and runs for the tests."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

from typoblind.config.settings import SAMPLE, Sweep
from typoblind.results.record import Record
from typoblind.sweep.plan import make_plan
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


def plan_for(encoder, **changes):
    return make_plan({"": Sweep.model_validate(settings_for(encoder, **changes))})


def network_for(encoder, condition="blind:syntax", hardware=CPU, **changes):
    plan = plan_for(encoder, conditions=condition, **changes)
    (run,), corpus = plan.runs.values(), plan.parts[0].corpus
    examples = corpus.sample(run.train_size, run.seed)
    return build_network(run, corpus, examples, hardware), examples, run


def train_here(plan, folder, hardware=CPU):
    """A plan's record, trained in this process without Ray."""
    record = Record(folder)
    record.write_manifest(plan.manifest(record.token()))
    corpora = {part.corpus.fingerprint: part.corpus for part in plan.parts}
    for run in plan.runs.values():
        if not record.has(run.id):
            execute(run, corpora[run.corpus], record, hardware)
    return record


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
