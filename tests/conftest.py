import os
import tempfile

# Tests talk to no other machine, and write to none of the developer's own servers.
os.environ["HF_HUB_OFFLINE"] = os.environ["HF_DATASETS_OFFLINE"] = "1"
os.environ.pop("MLFLOW_TRACKING_URI", None)
os.environ.pop("RAY_ADDRESS", None)
os.environ["OMP_NUM_THREADS"] = "1"  # tests run side by side, and threads that wait for a core spin
_SCRATCH = tempfile.TemporaryDirectory(prefix="typoblind-tests-")
os.environ["TYPOBLIND_CACHE"] = f"{_SCRATCH.name}/cache"
os.environ["HF_DATASETS_CACHE"] = f"{_SCRATCH.name}/datasets"

import pytest
from support import write_encoder

from typoblind.config.errors import UserError
from typoblind.config.settings import Model
from typoblind.model.files import locate


@pytest.fixture(scope="session")
def bert(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="session")
def xlmr(tmp_path_factory):
    return write_encoder(tmp_path_factory.mktemp("xlmr"), "xlm-roberta")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    """An empty cache of this test's own."""
    monkeypatch.setenv("TYPOBLIND_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture(scope="session")
def mbert():
    try:
        return locate(Model().encoder)
    except UserError:
        pytest.skip("needs m-BERT in the Hugging Face cache; `make demo` downloads it")
