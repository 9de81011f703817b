import re
import tomllib

import pytest
from ray.autoscaler._private.util import prepare_config, validate_config
from ruamel.yaml import YAML
from support import ROOT, typoblind


@pytest.mark.parametrize("name", ["cluster.yaml", "cluster/lab.yaml"])
def test_ray_accepts_the_file_and_typoblind_asks_for_its_edits(name):
    validate_config(prepare_config(YAML(typ="safe").load(ROOT / name)))
    refused = typoblind("submit", ROOT / "sweeps/demo.yaml", "--cluster", ROOT / name)
    assert (refused.returncode, "is still" in refused.stderr) == (2, True)


def test_a_clusters_packages_are_those_that_are_tested():
    def pins(name):
        return dict(re.findall(r"(.+)==(.+)", re.sub(r"_|(?<=[a-z])\.", "-", (ROOT / name).read_text())))

    needed = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["dependencies"]
    names = [re.match(r"[\w.-]+", requirement)[0].replace(".", "-") for requirement in needed]
    tested, cluster = pins("constraints.txt"), pins("cluster/requirements.txt")
    assert [cluster.get(name) for name in names] == [tested[name] for name in names], "make cluster/requirements.txt"
