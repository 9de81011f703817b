"""An exported model's files. The encoder is stored as `transformers` stores it, and the rest beside it."""

import json
import shutil
from importlib.metadata import version
from pathlib import Path

import pandas as pd
import torch
from jinja2 import Environment, PackageLoader
from safetensors.torch import load_file, save_file

from typoblind.config.errors import UserError
from typoblind.config.settings import Model
from typoblind.model.encoder import Pretrained
from typoblind.model.files import locate, small_files
from typoblind.model.network import Design, Network
from typoblind.results.documents import read, write
from typoblind.results.places import Disk
from typoblind.results.schema import Exported

ABOUT = "typoblind.json"
_HEAD = "head.safetensors"
_NEEDS = ("torch", "transformers", "tokenizers", "safetensors")


def write_folder(folder: Path, network: Network, encoder: Path, about: Exported) -> None:
    pretrained = Pretrained.load(encoder)
    network.encoder.write_into(pretrained)
    pretrained.model.save_pretrained(folder)
    for path in small_files(encoder):
        if not path.name.endswith(("config.json", ".index.json")) or path.name.startswith("tokenizer"):
            shutil.copyfile(path, folder / path.name)
    rest = {
        name: value for name, value in network.state_dict().items() if not name.startswith(("encoder.", "typology."))
    }
    save_file(rest, folder / _HEAD)
    write(Disk(folder / ABOUT), about)
    result = about.result
    if result.alpha:
        pd.DataFrame(result.alpha, pd.Index(result.languages, name="language"), result.languages).to_csv(
            folder / "alpha.csv"
        )
    card = Environment(loader=PackageLoader(__package__, "."), trim_blocks=True).get_template("card.md")
    (folder / "README.md").write_text(card.render(about=about, result=result, json=json.dumps) + "\n", encoding="utf-8")
    flavour = {"loader_module": "typoblind.inference.pyfunc", "data": ABOUT}
    (folder / "MLmodel").write_text(json.dumps({"flavors": {"python_function": flavour}}, indent=1))
    (folder / "requirements.txt").write_text("".join(f"{name}=={version(name).split('+')[0]}\n" for name in _NEEDS))
    for path in folder.iterdir():  # safetensors writes files that only their owner can read
        shutil.copymode(folder / "MLmodel", path)


def read_about(folder: Path) -> Exported:
    if about := read(Disk(folder / ABOUT), Exported):
        return about
    raise UserError(f"{folder}: no {ABOUT}; name a folder that `typoblind export` wrote")


def read_network(folder: Path, about: Exported, *, bf16: bool) -> Network:
    result = about.result
    design = Design(
        Model.model_validate(about.model), erased=result.features.group if about.erases and result.features else None
    )
    network = Network(
        Pretrained.load(locate(str(folder.resolve()))),
        design,
        pieces=torch.tensor([0]),
        languages=len(result.languages),
        labels=len(result.labels),
        bf16=bf16,
    )
    encoder = network.encoder.state_dict(prefix="encoder.")
    network.load_state_dict(encoder | load_file(folder / _HEAD))
    return network
