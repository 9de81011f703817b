"""Finds an encoder's files, and asks the Hugging Face Hub only for those that are not cached."""

import json
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from huggingface_hub import model_info, snapshot_download

from typoblind.config.errors import UserError
from typoblind.config.files import digest, fingerprint
from typoblind.config.runs import EncoderFiles

_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
_VOCABULARIES = ("tokenizer.json", "vocab.txt", "sentencepiece.bpe.model")
_SMALL = ("config.json", "tokenizer_config.json", "special_tokens_map.json", "*.index.json", *_VOCABULARIES)


def _weights(folder: Path) -> list[Path]:
    return next((files for pattern in _WEIGHTS if (files := sorted(folder.glob(pattern)))), [])


def small_files(folder: Path) -> list[Path]:
    return [path for pattern in _SMALL for path in folder.glob(pattern)]


def files_of(folder: Path) -> list[Path]:
    """All that loading the encoder reads."""
    return [*_weights(folder), *small_files(folder)]


def _whole(folder: Path) -> bool:
    has_vocabulary = any((folder / name).exists() for name in _VOCABULARIES)
    return (folder / "config.json").exists() and has_vocabulary and bool(_weights(folder))


def _snapshot(name: str, revision: str | None, weights: str, *, cached: bool) -> Path:
    patterns = [*_SMALL, weights]
    return Path(snapshot_download(name, revision=revision, allow_patterns=patterns, local_files_only=cached))


def locate(name: str, revision: str | None = None) -> Path:
    if Path(name).is_absolute():
        if not _whole(Path(name)):
            raise UserError(
                f"model.encoder: {name} lacks config.json, weights or a tokenizer; "
                "write both model and tokenizer there with save_pretrained"
            )
        return Path(name)
    for weights in _WEIGHTS:
        with suppress(OSError, ValueError):
            if _whole(folder := _snapshot(name, revision, weights, cached=True)):
                return folder
    try:
        model_info(name, revision=revision, timeout=5, expand=["sha"])  # fails at once, where a download retries
        for weights in _WEIGHTS:
            if _whole(folder := _snapshot(name, revision, weights, cached=False)):
                return folder
    except Exception as error:  # the client raises HTTP, socket and validation errors alike
        raise UserError(
            f"model.encoder: {name!r} is no folder and could not be downloaded ({type(error).__name__}); "
            f"check the name, or copy the files of https://huggingface.co/{name} into a folder and name that"
        ) from error
    raise UserError(f"model.encoder: {name!r} lacks weights or a tokenizer; choose another encoder")


def identify(name: str, folder: Path) -> EncoderFiles:
    """The tokenizer is not in the fingerprint: the encoded corpus's covers it."""
    digests = [digest(path) for path in (folder / "config.json", *_weights(folder))]
    return EncoderFiles(name, None if Path(name).is_absolute() else folder.name, fingerprint(digests))


@dataclass(frozen=True)
class Shape:
    first_position: int
    max_length: int
    layers: int
    weights: int
    """In the layers' matrices: what a word piece costs."""


def read_shape(folder: Path) -> Shape:
    config = json.loads((folder / "config.json").read_text())
    kind = config.get("model_type")
    layers = (config.get("hidden_act"), config.get("position_embedding_type", "absolute"))
    if kind not in {"bert", "xlm-roberta"} or layers != ("gelu", "absolute"):
        raise UserError(f"{folder / 'config.json'}: {kind} is not a plain BERT or XLM-R; choose one that is")
    first = 0 if kind == "bert" else config["pad_token_id"] + 1
    width = config["hidden_size"]
    weights = config["num_hidden_layers"] * width * (4 * width + 2 * config["intermediate_size"])
    return Shape(first, config["max_position_embeddings"] - first, config["num_hidden_layers"], weights)
