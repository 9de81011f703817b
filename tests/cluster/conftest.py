import os
import subprocess
import sys

import boto3
import psutil
import pytest
from machines import AWS, BRIDGE, Laptop, listens, running, shell, until


@pytest.fixture(scope="session")
def network():
    if not os.environ.get("TYPOBLIND_TEST_NAMESPACES"):
        pytest.skip("needs the namespaces that `make test-cluster` makes")
    # `ray stop` kills by name, and Ray calls cloud addresses: neither may meet anything but the test's own.
    assert not any(stats.isup for stats in psutil.net_if_stats().values())
    assert len(psutil.pids()) < 10
    shell(f"""
        hostname localhost; ip link set lo up; ip link add br0 type bridge; ip link set br0 address 02:00:00:00:00:01 up
        ip address add {BRIDGE}/24 dev br0; ip route add default dev br0; ip route add unreachable 169.254.0.0/16
        echo 0 > /proc/sys/net/ipv4/ip_forward
    """)


@pytest.fixture(scope="session")
def aws(network):
    """A mock of AWS, whose S3 also serves as the bucket."""
    server = [sys.executable, "-m", "moto.server", "-H", BRIDGE, "-p", 9000]
    with pytest.MonkeyPatch.context() as patch, running(server, stderr=subprocess.DEVNULL):
        for name, value in AWS.items():
            patch.setenv(name, value)
        until(lambda: listens(BRIDGE, 9000))
        boto3.client("s3").create_bucket(Bucket="lab")
        yield


@pytest.fixture(scope="module")
def laptop(aws, tmp_path_factory):
    return Laptop(tmp_path_factory.mktemp("laptop"))
