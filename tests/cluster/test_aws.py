"""cluster.yaml and its stack against a mock of AWS, where an instance is only an entry in a list."""

import json

import boto3
import pytest
from machines import until
from support import ROOT

pytestmark = pytest.mark.cluster


def instances():
    found = boto3.resource("ec2").instances.filter(Filters=[{"Name": "instance-state-name", "Values": ["running"]}])
    return {{tag["Key"]: tag["Value"] for tag in one.tags}["ray-user-node-type"]: one for one in found}


def test_the_launch_goes_through(laptop):
    boto3.client("cloudformation").create_stack(
        StackName="typoblind",
        TemplateBody=(ROOT / "cluster/aws-stack.yaml").read_text(),
        Parameters=[{"ParameterKey": "Bucket", "ParameterValue": "mine"}],
        Capabilities=["CAPABILITY_NAMED_IAM"],
    )
    boto3.client("s3").head_bucket(Bucket="mine")
    (file := laptop.folder / "cluster.yaml").write_text(
        (ROOT / "cluster.yaml").read_text().replace("CHANGE-ME", "mine")
    )
    assert "found no head" in laptop.typoblind("submit", "sweeps/demo.yaml", "--cluster", file, status=2)

    # In place of the machine, programs that note what they were asked to do on it.
    (programs := laptop.folder / "bin").mkdir()
    for name in ("ssh", "rsync"):
        keep = f'for a; do case $a in */ray-bootstrap-*) cp "$a" {programs}/sent.json;; esac; done'
        (programs / name).write_text(f'#!/bin/sh\necho "$@" >> {programs}/asked\n{keep}\n')
        (programs / name).chmod(0o755)
    laptop.environment["PATH"] = f"{programs}:{laptop.environment['PATH']}"
    laptop.run("ray", "up", file, "--yes", "--no-config-cache", "--disable-usage-stats")
    asked = (programs / "asked").read_text()
    assert asked.index("auth_token") < asked.index("node.sh install") < asked.index("node.sh head")
    assert "ray-wheels" not in asked
    assert list(instances()) == ["head"]

    # What the head's autoscaler does when a sweep asks for a GPU.
    from ray.autoscaler._private.providers import _get_node_provider

    from typoblind.sweep.nodes import workers_of

    sent = json.loads((programs / "sent.json").read_text())
    assert [(node["CPU"], node["GPU"]) for node in workers_of(sent)] == [(4, 1)] * 8
    tags = {"ray-node-type": "worker", "ray-user-node-type": "gpu"}
    _get_node_provider(sent["provider"], "typoblind").create_node(
        sent["available_node_types"]["gpu"]["node_config"], tags, 1
    )
    head, worker = until(lambda: instances() if len(instances()) == 2 else None).values()
    assert (head.instance_lifecycle, worker.instance_lifecycle) == (None, "spot")
    for instance, role in ((head, "head"), (worker, "worker")):
        assert instance.iam_instance_profile["Arn"].endswith(f"/typoblind-{role}")
        (group,) = (boto3.resource("ec2").SecurityGroup(g["GroupId"]) for g in instance.security_groups)
        assert [(rule["FromPort"], rule["ToPort"]) for rule in group.ip_permissions if rule["IpRanges"]] == [(22, 22)]

    laptop.run("ray", "down", file, "--yes")
    assert {instance.state["Name"] for instance in boto3.resource("ec2").instances.all()} == {"terminated"}
