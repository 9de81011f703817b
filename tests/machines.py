"""Machines for the cluster tests: each has network, process and mount namespaces of its own, and is reached by SSH.

They live inside the namespaces that `make test-cluster` makes, whose only network is the bridge between them.
"""

import json
import os
import shlex
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from support import ROOT, command

BRIDGE = "192.0.2.1"
AWS = {
    "AWS_ENDPOINT_URL": f"http://{BRIDGE}:9000",
    "AWS_ACCESS_KEY_ID": "test",
    "AWS_SECRET_ACCESS_KEY": "test",
    "AWS_DEFAULT_REGION": "us-east-1",
    "AWS_EC2_METADATA_DISABLED": "true",
}
VENV = Path(sys.prefix)
CROWDED = {"OMP_NUM_THREADS": "1", "HF_HUB_OFFLINE": "1", "RAY_health_check_initial_delay_ms": "0"}
CROWDED |= {"RAY_health_check_period_ms": "1000", "RAY_enable_worker_prestart": "0"}


def shell(script):
    subprocess.run(["bash", "-ec", script], check=True)


def until(condition, seconds=240, pause=0.3):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"waited {seconds} s"
        time.sleep(pause)
    return value


def listens(host, port):
    with suppress(OSError), socket.create_connection((host, port), 1):
        return True
    return False


@contextmanager
def running(arguments, **options):
    with subprocess.Popen([*map(str, arguments)], **options) as process:
        try:
            yield process
        finally:
            process.kill()


class Laptop:
    """The user's machine: the test's own namespaces, with a home folder of its own."""

    def __init__(self, folder):
        self.folder = folder
        self.environment = {name: value for name, value in os.environ.items() if "proxy" not in name.lower()}
        self.environment |= AWS | CROWDED | {"HOME": str(folder), "PATH": f"{VENV}/bin:{os.environ['PATH']}"}

    def start(self, *arguments, **options):
        output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
        return running(arguments, env=self.environment, cwd=ROOT, stdin=subprocess.DEVNULL, **output | options)

    def run(self, *arguments, status=0):
        with self.start(*arguments) as process:
            output = process.communicate(timeout=900)[0]
        assert status in (None, process.returncode), output
        return output

    def typoblind(self, *arguments, status=0):
        return self.run(*command(*arguments), status=status)


class Machine:
    """It sees neither the laptop's /tmp nor the checkout's package, so code and data must be sent to it."""

    def __init__(self, number, folder, key):
        self.number, self.ip, self.folder, self._key = number, f"192.0.2.{number}", folder, key
        home = folder / "home"
        (home / "typoblind").mkdir(parents=True)
        (home / "typoblind/venv").symlink_to(VENV)
        exports = "".join(f"export {name}={value}\n" for name, value in (AWS | CROWDED).items())
        (home / ".bashrc").write_text(f"{exports}export PATH=$PATH:~/typoblind/venv/bin\n")
        (folder / "passwd").write_text(Path("/etc/passwd").read_text().replace(":/root:", ":/tmp/home:"))
        (folder / "authorized").write_text(key.with_suffix(".pub").read_text())
        shell(f"ssh-keygen -q -t ed25519 -N '' -f {folder}/host")
        self.boot()

    def boot(self):
        self._link = link = f"v{self.number}x{time.monotonic_ns() % 10**6}"
        script = f"""
            mount --bind {self.folder} /tmp; mount --bind /tmp/passwd /etc/passwd
            for hidden in {ROOT}/typoblind /run /dev/shm; do mount -t tmpfs none $hidden; done; mkdir /run/sshd
            hostname localhost; ip link set lo up
            ip link add eth0 type veth peer name {link} netns /proc/self/fd/3
            nsenter --net=/proc/self/fd/3 ip link set {link} master br0 up; exec 3<&-
            ip link set eth0 address 02:00:00:00:00:{self.number:02} up; ip address add {self.ip}/24 dev eth0
            ip route add default via {BRIDGE}; ip route add unreachable 169.254.0.0/16
            /usr/sbin/sshd -D -f /dev/null -h /tmp/host -o AuthorizedKeysFile=/tmp/authorized -o StrictModes=no \
                -o UsePAM=yes -o UseDNS=no -E /tmp/sshd.log; true
        """
        unshare = "unshare --net --uts --mount --pid --fork --mount-proc --kill-child"
        self._process = subprocess.Popen(
            ["bash", "-c", f"exec {unshare} bash -ec {shlex.quote(script)} 3</proc/self/ns/net"], cwd="/"
        )
        until(lambda: listens(self.ip, 22), 20)

    def pull_plug(self):
        """The cable goes first, so that no peer is told."""
        if self._process.poll() is None:
            shell(f"ip link delete {self._link}")
            (first,) = psutil.Process(self._process.pid).children()
            self._process.kill()
            self._process.wait()
            until(lambda: not first.is_running() or first.status() == psutil.STATUS_ZOMBIE, 30)

    def processes(self, text):
        return named(text, psutil.Process(self._process.pid).children(recursive=True)[1:])

    def ssh(self, line):
        options = ["-oStrictHostKeyChecking=no", "-oUserKnownHostsFile=/dev/null", "-oLogLevel=ERROR"]
        return subprocess.check_output(["ssh", "-i", self._key, *options, f"root@{self.ip}", line], text=True)


@contextmanager
def autoscaling(laptop, workers):
    """Ray's fake autoscaler: a head with no cores, which starts workers of one core beside it on demand."""
    kind = {"resources": {"CPU": 1, "object_store_memory": 2**27}, "node_config": {}, "max_workers": workers}
    head = {"resources": {"CPU": 0}, "node_config": {}, "max_workers": 0}
    head_id = "fffffffffffffffffffffffffffffffffffffffffffffffffff00000"
    config = {
        "cluster_name": "fake",
        "max_workers": workers,
        "provider": {
            "type": "fake_multinode",
            "use_node_id_as_ip": True,
            "launch_multiple": True,
            "head_node_id": head_id,
        },
        "available_node_types": {"ray.head.default": head, "worker": kind},
        "head_node_type": "ray.head.default",
        "idle_timeout_minutes": 0.2,
        "upscaling_speed": 100,
        **{key: {} for key in ("auth", "docker", "file_mounts")},
    }
    config["provider"] |= dict.fromkeys(["disable_node_updaters", "disable_launch_config_check"], True)
    for key in ("cluster_synced_files", "initialization_commands", "setup_commands"):
        config[key] = []
    for node in ("head", "worker"):
        config |= {f"{node}_setup_commands": [], f"{node}_start_ray_commands": []}
    (file := laptop.folder / "fake.yaml").write_text(json.dumps(config))
    laptop.run("ray", "get-auth-token", "--generate")
    fake = ["RAY_FAKE_CLUSTER=1", "AUTOSCALER_UPDATE_INTERVAL_S=1", "RAY_worker_niceness=0", "RAY_AUTH_MODE=token"]
    start = ["ray", "start", "--head", "--num-cpus=0", "--disable-usage-stats", f"--autoscaling-config={file}"]
    try:
        with laptop.start("env", *fake, *start, stdout=subprocess.DEVNULL) as process:
            assert process.wait() == 0
        yield "http://127.0.0.1:8265"
    finally:
        laptop.run("ray", "stop", "--force")


def named(text, among=None):
    found = []
    for process in psutil.process_iter() if among is None else among:
        with suppress(psutil.Error):
            if text in " ".join(process.cmdline()):
                found.append(process)
    return found


def make_network():
    # `ray stop` kills by name, and Ray calls cloud addresses: neither may meet anything but the test's own.
    assert not any(stats.isup for stats in psutil.net_if_stats().values()) and len(psutil.pids()) < 10
    shell(f"""
        hostname localhost; ip link set lo up; ip link add br0 type bridge; ip link set br0 address 02:00:00:00:00:01 up
        ip address add {BRIDGE}/24 dev br0; ip route add default dev br0; ip route add unreachable 169.254.0.0/16
        echo 0 > /proc/sys/net/ipv4/ip_forward
    """)
