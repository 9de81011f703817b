import os
import subprocess
import sys

import boto3
import pytest
from machines import AWS, BRIDGE, Laptop, listens, make_network, running, until


@pytest.fixture(scope="session")
def network():
    if not os.environ.get("TYPOBLIND_TEST_NAMESPACES"):
        pytest.skip("needs the namespaces that `make test-cluster` makes")
    make_network()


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
