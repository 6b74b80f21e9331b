"""Runs a deployment's containers as local processes, from their own commands and variables.

Each gets a loopback address that stands for 0.0.0.0, and a folder that stands for its root.
"""

import os
import re
import signal
import socket
import subprocess
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

from deploy.processes import ROOT, Process, free_port, wait_for
from seewhy.client import Client
from seewhy.inference.weights import CATALOGUE
from seewhy.settings import Settings
from tests.deploy import images

_PATHS = re.compile(
    r"(?<![\w/.])(?=/(data|etc/prometheus|gateway|models|opt/seewhy|prometheus|secrets|tmp)\b)"
)
_networks = count(1)


@dataclass
class Container:
    name: str
    image: str
    entrypoint: list | None
    arguments: list
    env: dict
    mounts: dict
    host: str = ""
    root: Path = field(init=False)
    process: Process = field(init=False)

    def local(self, text):
        """The same words, with this container's address and paths."""
        # The checkout itself may lie under /tmp or /data.
        pieces = text.replace("0.0.0.0", self.host).split(str(ROOT))
        return str(ROOT).join(_PATHS.sub(str(self.root), piece) for piece in pieces)

    def command(self, words):
        return ["env", "-i", *(f"{k}={v}" for k, v in self.env.items()), *map(self.local, words)]

    def passes(self, words):
        """Whether a probe that runs inside the container succeeds."""
        words = [word.replace("127.0.0.1", self.host) for word in words]
        return not subprocess.run(self.command(words), capture_output=True, check=False).returncode

    def get(self, port, path):
        """The status and text of an HTTP answer; 0 if there is none."""
        try:
            with build_opener(ProxyHandler({})).open(f"http://{self.host}:{port}{path}") as answer:
                return answer.status, answer.read().decode()
        except OSError as error:
            return (error.status, error.read().decode()) if hasattr(error, "read") else (0, "")

    def listens(self, port):
        with socket.socket() as probe:
            return not probe.connect_ex((self.host, port))

    def wait_until(self, condition):
        wait_for(lambda: self.process.child.poll() is not None or condition(), 120)
        assert self.process.child.poll() is None, f"{self.name}:\n{self.process.output()[-3000:]}"

    def wait_for_success(self):
        assert self.process.child.wait(120) == 0, f"{self.name}:\n{self.process.output()[-3000:]}"


class Rehearsal:
    """`routes` turns a NAME:PORT in a variable into the address that a network would give it."""

    def __init__(self, folder, stack, image_folders, keeps_kernels=True):
        self.folder, self._stack, self._images = folder, stack, image_folders
        self._keeps_kernels, self.routes, self._names = keeps_kernels, {}, {}
        network = f"127.{os.getpid() % 250 + 1}.{next(_networks)}"
        self._hosts = (f"{network}.{number}" for number in count(1))
        (hosts := folder / "hosts").touch()
        dns_port = free_port()
        command = ["dnsmasq", "--no-daemon", "--conf-file=", "--no-resolv", "--no-hosts"]
        command += ["--bind-interfaces", "--listen-address=127.0.0.1", f"--port={dns_port}"]
        command += [f"--addn-hosts={hosts}", "--address=/#/"]
        self._dns = stack.enter_context(Process(command, folder / "dns.log", "read "))
        self._resolver = f"127.0.0.1:{dns_port}"

    def new_host(self):
        return next(self._hosts)

    def volume(self, name):
        (path := self.folder / "volumes" / name).mkdir(parents=True, exist_ok=True)
        return path

    def publish(self, name, hosts):
        """Have a name resolve to these addresses, and to no others."""
        self._names[name] = hosts
        lines = (f"{host} {name}\n" for name, hosts in self._names.items() for host in hosts)
        (self.folder / "hosts").write_text("".join(lines))
        self._dns.child.send_signal(signal.SIGHUP)

    def start(self, container):
        container.host = container.host or self.new_host()
        container.root = self.folder / f"{container.name}-{container.host}"
        env, entrypoint = {"PATH": os.environ["PATH"]}, container.entrypoint
        if ours := re.fullmatch(r"seewhy-(\w+):local", container.image):
            env, entrypoint = images.environment(ours[1]), entrypoint or images.entrypoint(ours[1])
            _link(container.root / images.OPT[1:], self._images[ours[1]])
        if self._keeps_kernels:  # Compiling them again would take most of the tests' time.
            env.pop("NUMBA_CACHE_DIR", None)
        container.root.mkdir(exist_ok=True)
        for path, source in container.mounts.items():
            _mount(container, container.root / path[1:], source)
        env = {k: container.local(self._routed(v)) for k, v in (env | container.env).items()}
        container.env = env | {"RESOLVER": self._resolver}
        command = container.command([*entrypoint, *container.arguments])
        container.process = Process(command, container.root / "log", "")
        self._stack.callback(container.process.kill)
        return container

    def supply_models(self, volume, names, shared):
        """What a download would fetch. A detector that ../shared lacks is played by yolov5n."""
        for name in names:
            source = next(shared.glob(f"models/{name}.*"), shared / "models/yolov5n.pt")
            assert name in CATALOGUE
            _link(volume / f"{name}{source.suffix}", source)

    def client(self, address, secrets, **settings):
        ours = {"token": (secrets / "token").read_text(), "server_ca": secrets / "ca.crt"}
        return self._stack.enter_context(Client(address, Settings(**ours | settings), 0))

    def _routed(self, value):
        return re.sub(r"[a-z][\w-]*:\d+", lambda address: self.routes[address[0]], value)


def _mount(container, path, source):
    """A volume is linked. Configuration is copied, since it names paths too."""
    if isinstance(source, dict):
        path.mkdir(parents=True)
        for name, text in source.items():
            # Started as root, nginx hands over to a group that Debian calls otherwise.
            user = "user nobody nogroup;\n" * (name == "nginx.conf" and os.geteuid() == 0)
            (path / name).write_text(user + container.local(text))
    else:
        _link(path, source)


def _link(path, source):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.symlink_to(source)


def output_of(*command, **options):
    done = subprocess.run(command, capture_output=True, text=True, check=False, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout
