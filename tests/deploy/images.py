"""The images of deploy/Dockerfile, as folders that stand for /opt/seewhy."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import venv
from importlib.metadata import distribution
from pathlib import Path
from string import Template

from packaging.requirements import Requirement

from deploy.processes import ROOT

OPT = "/opt/seewhy"
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())


def steps(target):
    """The instructions that make a target, its parents' first, as (word, rest)."""
    text = re.sub(r"^#.*\n|\\\n", "", (ROOT / "deploy/Dockerfile").read_text(), flags=re.M)
    stage = re.search(rf"^FROM (\S+) AS {target}\n(.*?)(?=^FROM|\Z)", text, re.M | re.S)
    own = [tuple(line.split(" ", 1)) for line in stage[2].splitlines() if line]
    return own if ":" in stage[1] else steps(stage[1]) + own


def last(word, target):
    return dict(steps(target))[word]


def entrypoint(target):
    return json.loads(last("ENTRYPOINT", target))


def environment(target):
    env = {"PATH": os.environ["PATH"]}
    for word, rest in steps(target):
        if word == "ENV":
            _assign(env, rest)
    return env


def build(target, folder):
    """Run every step but those that change the system, which need a container."""
    env, here = {**os.environ}, folder
    for word, rest in steps(target):
        rest = rest.replace(OPT, str(folder))
        if word in ("ENV", "ARG"):
            _assign(env, rest)
        elif word == "WORKDIR":
            (here := Path(rest)).mkdir(parents=True, exist_ok=True)
        elif word == "COPY":
            _copy(rest, here)
        elif word == "RUN" and not rest.startswith(("apt-get", "useradd")):
            subprocess.run(rest, shell=True, cwd=here, env=env, check=True)
    return folder


def borrow(target, folder):
    """In seconds: the same files, with packages linked from the environment that runs the tests."""
    for word, rest in steps(target):
        if word == "COPY" and OPT in rest:
            _copy(rest.replace(OPT, str(folder)), folder)
    if target != "slim":
        (folder / "venv").symlink_to(sys.prefix)
        (folder / "triton").symlink_to(ROOT / ".tools/triton")
        return folder
    venv.create(folder / "venv", symlinks=True)
    (packages,) = folder.glob("venv/lib/*/site-packages")
    (packages / "seewhy").symlink_to(ROOT / "services/seewhy")
    for found in map(distribution, required_by(PROJECT["dependency-groups"]["slim"])):
        for top in {file.parts[0] for file in found.files} - {"..", "__pycache__"}:
            if not (packages / top).exists():
                (packages / top).symlink_to(found.locate_file(top))
    script = folder / "venv/bin/seewhy"
    script.write_text(f"#!{script.with_name('python')}\nfrom seewhy.cli import main\nmain()\n")
    script.chmod(0o755)
    return folder


def required_by(requirements):
    """The names of these distributions, and of all that they bring."""
    seen, waiting = set(), [*map(Requirement, requirements)]
    while waiting:
        wanted = waiting.pop()
        name = wanted.name.removesuffix("-headless")  # The tests' OpenCV is the one with windows.
        for extra in {"", *wanted.extras}:
            if (name, extra) not in seen:
                seen.add((name, extra))
                needs = map(Requirement, distribution(name).requires or ())
                waiting += [n for n in needs if not n.marker or n.marker.evaluate({"extra": extra})]
    return {name for name, _ in seen}


def _assign(env, pairs):
    for name, _, value in (pair.partition("=") for pair in shlex.split(pairs)):
        env[name] = Template(value).substitute(env)


def _copy(paths, here):
    *sources, destination = paths.split()
    for source in sources:
        assert f"!{source}" in (ROOT / ".dockerignore").read_text().splitlines()
        if (ROOT / source).is_dir():
            caches = shutil.ignore_patterns("__pycache__")
            shutil.copytree(ROOT / source, here / destination, ignore=caches)
        else:
            shutil.copy(ROOT / source, here / destination)
