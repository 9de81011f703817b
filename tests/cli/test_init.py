import os
import shutil
import subprocess
import sys

from support import ROOT, typoblind

SHIPPED = [ROOT / "cluster.yaml", *ROOT.glob("cluster/[!.]*"), *ROOT.glob("sweeps/**/*.yaml")]


def contents(folder, paths):
    return {path.relative_to(folder): path.read_bytes() for path in paths if path.is_file()}


def test_init_keeps_what_a_user_has_edited(tmp_path):
    (tmp_path / "cluster.yaml").write_text("mine")
    ended = typoblind("init", tmp_path)
    assert (ended.returncode, (tmp_path / "cluster.yaml").read_text()) == (0, "mine")
    assert f"Kept {tmp_path / 'cluster.yaml'}, which differs" in ended.stdout
    assert contents(tmp_path, tmp_path.rglob("*")).keys() == contents(ROOT, SHIPPED).keys()
    assert "Wrote" not in typoblind("init", tmp_path).stdout


def test_the_wheel_holds_all_that_the_package_reads(bert, tmp_path):
    source, installed, home = tmp_path / "source", tmp_path / "installed", tmp_path / "home"
    ignored = shutil.ignore_patterns(".*", "__pycache__", "*.egg-info")
    for name in ("typoblind", "sweeps", "cluster"):
        shutil.copytree(ROOT / name, source / name, symlinks=True, ignore=ignored)
    for name in ("pyproject.toml", "README.md", "LICENSE", "cluster.yaml"):
        shutil.copy(ROOT / name, source)
    offline = ["--quiet", "--no-index", "--no-deps", "--no-build-isolation", "--no-compile", "--no-cache-dir"]
    subprocess.run([sys.executable, "-m", "pip", "install", *offline, "--target", installed, source], check=True)
    package = contents(source, (source / "typoblind").rglob("*"))
    assert package.items() <= contents(installed, installed.rglob("*")).items()
    shutil.rmtree(source)

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(installed)}
        return subprocess.check_output([sys.executable, *arguments], cwd=home, env=environment, text=True)

    home.mkdir()
    assert run("-c", "import typoblind; print(typoblind.__file__)").startswith(str(installed))
    run("-m", "typoblind", "init")
    assert contents(home, home.rglob("*")) == contents(ROOT, SHIPPED)
    assert "9 runs, 9 to train" in run("-m", "typoblind", "plan", "sweeps/demo.yaml", f"--set=model.encoder={bert}")
