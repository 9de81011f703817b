"""Refits a run's eraser as training moves the encoder."""

import numpy as np
import torch

from typoblind.data.examples import Corpus, starts_of
from typoblind.model.network import Network
from typoblind.training.evaluate import predict
from typoblind.training.hardware import Hardware

REFITS = 8
"""During training, at even intervals."""
INTERIM_SENTENCES = 32
FINAL_SENTENCES = 2000
"""A language. The error of the fitted means is what a probe can still find in new sentences."""


def refit(network: Network, corpus: Corpus, size: int, seed: int, hardware: Hardware) -> None:
    """On `size` sentences a language of the training split. Their labels are not used."""
    if network.eraser is None:
        return
    examples = corpus.sample(size, seed)
    network.eraser.clear()
    vectors = predict(network, examples, hardware).vectors
    if np.isfinite(vectors).all():  # otherwise the run has diverged, and its next loss will say so
        languages = examples.languages[starts_of(examples.windows)]
        network.eraser.fit(*(torch.from_numpy(array).to(hardware.device) for array in (vectors, languages)))
