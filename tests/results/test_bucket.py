"""The record in a bucket, on an S3 server of the test's own."""

import dataclasses
import time

import boto3
import pytest
from moto.server import ThreadedMotoServer
from support import CPU, plan_for, train_here, write_xnli

import typoblind
from typoblind.config.errors import UserError
from typoblind.results import locks
from typoblind.results.places import Bucket, place_of
from typoblind.results.record import Record

pytestmark = pytest.mark.xdist_group("bucket")


@pytest.fixture(scope="module")
def bucket():
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("AWS_ENDPOINT_URL", f"http://127.0.0.1:{server.get_host_and_port()[1]}")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("no_proxy", "127.0.0.1")
        for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"):
            patch.setenv(name, "test")
        boto3.client("s3", region_name="us-east-1").create_bucket(Bucket="tests")
        yield "s3://tests"
    server.stop()


@pytest.mark.parametrize("kind", ["disk", "bucket"])
def test_a_bucket_behaves_as_a_disk(bucket, tmp_path, kind):
    root = place_of(tmp_path if kind == "disk" else f"{bucket}/mes résultats")
    assert ((root / "a/b").read(), (root / "a").names(), (root / "a").files()) == (None, [], {})
    (root / "a/b.gz").write(b"one")
    with (root / "a/c/d").drafted() as path:
        path.write_bytes(b"two")
    with pytest.raises(KeyError), (root / "a/b.gz").drafted() as path:
        path.write_bytes(b"half")
        raise KeyError
    with (root / "a/b.gz").fetched() as path:
        assert (path.read_bytes(), (root / "a/c/d").read()) == (b"one", b"two")
    with pytest.raises(FileNotFoundError), (root / "none").fetched() as path:
        path.read_bytes()
    assert (sorted((root / "a").names()), sorted(root.files())) == (["b.gz", "c"], ["a/b.gz", "a/c/d"])
    for name in ("a/c", "a/c", "a/b"):
        (root / name).delete()
    assert list(root.files()) == ["a/b.gz"]


@pytest.mark.parametrize("after", [b"a longer one", b"a", None], ids=["grown", "shrunk", "deleted"])
def test_a_file_that_changes_while_it_is_read_comes_whole(bucket, monkeypatch, after):
    (place := place_of(f"{bucket}/changing")).write(b"first")
    service, changes = place.service, [place.delete if after is None else lambda: place.write(after)]

    class Raced:
        def __getattr__(self, name):
            return getattr(service, name)

        def open_input_file(self, key):
            file = service.open_input_file(key)
            while changes:
                changes.pop()()
            return file

    monkeypatch.setattr(Bucket, "service", Raced())
    assert place.read() == after


def test_a_sweep_in_a_bucket_equals_one_on_disk(bucket, bert, tmp_path):
    data = {"dir": str(write_xnli(tmp_path / "data"))}
    plan = plan_for(bert, tasks="xnli", languages=["en", "es", "tr"], data=data, training={"epochs": 1})
    record = train_here(plan, f"{bucket}/out/tiny", dataclasses.replace(CPU, checkpoint_seconds=0))
    assert typoblind.load(f"{bucket}/out").scores.equals(typoblind.load(train_here(plan, tmp_path / "b").folder).scores)
    assert not (record.root / "checkpoints").files()


def test_a_second_machine_is_refused_until_the_firsts_lease_has_run_out(bucket, tmp_path, monkeypatch):
    def on(machine):
        monkeypatch.setenv("TYPOBLIND_CACHE", str(tmp_path / machine))
        return Record(f"{bucket}/leased")

    with on("a").claim():
        (held,) = (on("b").root / "leases").files()
        with pytest.raises(UserError, match="already running"), on("b").claim():
            pass
        assert (on("b").is_running(), bool(on("b").work.place.files())) == (True, True)
    assert not on("b").is_running()

    (on("a").root / "leases" / held).write(b"as a kill leaves it")
    with on("a").claim():
        pass
    (on("a").root / "leases" / held).write(b"as a kill leaves it")
    monkeypatch.setattr(locks, "LEASE_SECONDS", 1)
    time.sleep(2)
    with on("b").claim():
        pass


def test_keys_in_an_address_are_refused_and_not_repeated():
    with pytest.raises(UserError, match="AWS's own variables") as error:
        place_of("s3://me:secret@bucket/results")
    assert "secret" not in str(error.value)
