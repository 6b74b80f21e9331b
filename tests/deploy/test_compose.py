"""docker-compose.yml, checked by Compose and then run without Docker."""

import json
import os
import re
import shutil
from contextlib import ExitStack
from graphlib import TopologicalSorter
from pathlib import Path
from urllib.parse import quote

import grpc
import pytest
import yaml
from redis import AuthenticationError, Redis

from deploy.processes import ROOT, wait_for
from deploy.reference import api_files
from seewhy import errors
from seewhy.stack import SERVICES
from seewhy.v1 import detection_pb2, stats_pb2
from tests.deploy.rehearsal import Container, Rehearsal, output_of


def configuration(program, *options, **variables):
    # `config` needs no engine, and is given none.
    env = {"PATH": os.environ["PATH"], "DOCKER_HOST": "unix:///dev/null", **variables}
    command = program("docker-compose"), *options, "config", "--format", "json"
    text = output_of(*command, cwd=ROOT, env=env)
    return json.loads(text.replace("$$", "$"))["services"]


class Compose(Rehearsal):
    """Every service but Grafana, which is in neither Debian nor conda-forge."""

    def up(self, program, shared):
        gateway = self.new_host()
        self.services = configuration(program, CERTIFICATE_HOSTS=gateway)
        hosts = {name: self.new_host() for name in self.services} | {"gateway": gateway}
        self.hosts = dict(hosts)
        for name, service in self.services.items():
            aliases = (service.get("networks", {}).get("default") or {}).get("aliases", ())
            self.hosts |= dict.fromkeys(aliases, hosts[name])
        for name, host in self.hosts.items():
            self.publish(name, [host])
        text = json.dumps([service.get("environment") for service in self.services.values()])
        for name, port in re.findall(r"([a-z][\w-]*):(\d+)", text):
            self.routes[f"{name}:{port}"] = f"{self.hosts[name]}:{port}"
        self.supply_models(self.volume("models"), self.services["download"]["command"][2:], shared)

        self.containers = {}
        needs = {
            n: self.services.keys() & s.get("depends_on", {}) for n, s in self.services.items()
        }
        del needs["grafana"]
        (order := TopologicalSorter(needs)).prepare()
        while order.is_active():
            names = order.get_ready()
            self.containers |= {name: self.start(self._container(name)) for name in names}
            for name in names:
                self._wait_for(name)
            order.done(*names)
        (published,) = self.services["gateway"]["ports"]
        self.address, self.secrets = (
            f"{gateway}:{published['target']}",
            self.volume("client-secret"),
        )

    def is_healthy(self, name):
        form, *words = self.services[name]["healthcheck"]["test"]
        return self.containers[name].passes(words if form == "CMD" else ["sh", "-c", *words])

    def _wait_for(self, name):
        container = self.containers[name]
        if "healthcheck" not in self.services[name]:
            return container.wait_for_success()
        # Starting a Python for each look would slow what is being waited for.
        if port := re.search(r"127.0.0.1:(\d+)", str(self.services[name]["healthcheck"])):
            container.wait_until(lambda: container.listens(int(port[1])))
        return container.wait_until(lambda: self.is_healthy(name))

    def _container(self, name):
        service = self.services[name]
        mounts = {path: self.volume(f"{name}-tmpfs") for path in service["tmpfs"]}
        for mount in service["volumes"]:
            find = self.volume if mount["type"] == "volume" else self._files
            mounts[mount["target"]] = find(mount["source"])
        command, env = service["command"] or [], service.get("environment", {})
        return Container(
            name, service["image"], service["entrypoint"], command, env, mounts, self.hosts[name]
        )

    def _files(self, folder):
        files = {path.name: path.read_text() for path in Path(folder).iterdir()}
        if "prometheus.yml" in files:  # Prometheus cannot be given another DNS server.
            config = yaml.safe_load(files["prometheus.yml"])
            config["global"]["scrape_interval"] = "1s"
            for job in config["scrape_configs"]:
                (found,) = job.pop("dns_sd_configs")
                targets = [f"{self.hosts[name]}:{found['port']}" for name in found["names"]]
                job["static_configs"] = [{"targets": targets}]
            files["prometheus.yml"] = yaml.dump(config)
        return files


BUILT = pytest.param("built_images", marks=[pytest.mark.heavy, pytest.mark.timeout(3600)])


@pytest.fixture(scope="module", params=["borrowed_images", BUILT])
def compose(request, program, shared, tmp_path_factory):
    folders, is_borrowed = request.getfixturevalue(request.param), "borrowed" in request.param
    with ExitStack() as stack:
        compose = Compose(tmp_path_factory.mktemp("compose"), stack, folders, is_borrowed)
        compose.up(program, shared)
        yield compose


@pytest.fixture
def client(compose):
    return compose.client(compose.address, compose.secrets)


@pytest.fixture
def as_a_user(compose, monkeypatch, tmp_path, driving):
    """The folder and the variables that docs/compose.md leaves its reader with."""
    shutil.copytree(compose.secrets, tmp_path / ".secrets/client")
    shutil.copy(driving / "images/hag_23.jpg", tmp_path / "street.jpg")
    (tmp_path / "docs").symlink_to(ROOT / "docs")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("SEEWHY_TOKEN", (compose.secrets / "token").read_text().strip())
    monkeypatch.setenv("SEEWHY_SERVER_CA", ".secrets/client/ca.crt")


@pytest.mark.parametrize(("options", "triton"), [((), "cpu"), (("--profile", "gpu"), "gpu")])
def test_each_profile_is_closed_and_has_one_triton(program, options, triton):
    services = configuration(program, *options)
    assert [name for name in services if "triton" in name] == [f"triton-{triton}"]
    assert {f"{name}-{role}" for name in SERVICES for role in ("server", "worker")} < set(services)
    built = {s["image"]: s["build"]["target"] for s in services.values() if "build" in s}
    for service in services.values():
        assert service["read_only"]
        assert all(port["host_ip"] == "127.0.0.1" for port in service.get("ports", ()))
        assert "healthcheck" in service or service["restart"] == "no"
        if service["image"].startswith("seewhy-"):
            assert service["image"] == f"seewhy-{built[service['image']]}:local"
        assert all(
            name.endswith("FILE") for name in service.get("environment", ()) if "PASS" in name
        )


def test_secrets_are_made_once_and_redis_needs_its_own(compose):
    def secrets():
        return {path: path.read_bytes() for path in compose.folder.glob("volumes/*-secret/*")}

    before, maker = secrets(), compose.containers["secrets"]
    maker.process.start()
    maker.wait_for_success()
    assert secrets() == before
    assert len(set(before.values())) == len(before) > 3
    with pytest.raises(AuthenticationError):
        Redis(compose.hosts["redis"], retry=None).ping()


def test_one_address_reaches_every_call_and_none_answers_a_stranger(client):
    methods = [
        f"/{service.full_name}/{method.name}"
        for file in api_files()
        for service in file.services_by_name.values()
        for method in service.methods
    ]
    assert len(methods) > 20
    for method in [*methods, "/google.longrunning.Operations/ListOperations"]:
        with pytest.raises(grpc.RpcError) as raised:
            client.channel.unary_unary(method)(b"", timeout=30)
        assert raised.value.code() == grpc.StatusCode.UNAUTHENTICATED, method


def test_refusals_cross_the_gateway_and_the_next_call_succeeds(compose, client):
    large = detection_pb2.DetectRequest(images=[{"data": bytes(20 << 20)}])
    with pytest.raises(errors.UnauthenticatedError):
        compose.client(compose.address, compose.secrets, token="w" * 32).detection.Detect(large)
    generous = compose.client(compose.address, compose.secrets, max_message_bytes=300 << 20)
    with pytest.raises(errors.LimitError):
        generous.stats.Holm(stats_pb2.HolmRequest(table={"file": bytes(257 << 20)}))
    assert client.stats.Holm(stats_pb2.HolmRequest(p=[0.01, 0.04])).ByteSize()


def test_commands_work_with_server_as_they_do_locally(compose, as_a_user, seewhy):
    def run(*arguments):
        status, output, complaint = seewhy(*arguments, "--server", compose.address, "--json")
        assert status == 0, complaint
        return json.loads(output)

    explained = run("detect", "explain", "street.jpg", "--size", 320, "--request-id", "first")
    assert "car" in {found["label"] for found in explained["images"][0]["objects"]}
    Path("eyes.csv").write_text("participant,stimulus,x,y,duration\na,s,10,20,250\na,s,30,40,90\n")
    run("gaze", "read", "eyes.csv", "--out", "read")
    assert len(Path("read/fixations.csv").read_text().splitlines()) == 3
    assert len(run("jobs", "list")["operations"]) >= 2


@pytest.mark.heavy
def test_the_images_verify_faces_and_compile_their_kernels(compose, as_a_user, seewhy, shared):
    a, b = sorted(shared.glob("data/faces/**/*.jpg"))[:2]
    Path("pairs.csv").write_text(f"image_a,image_b\n{a},{b}\n")
    fixations = shared / "data/gaze/faces_demo.csv"
    for command in (
        ("face", "verify", "pairs.csv", "--request-id", "faces"),
        ("face", "explain", a, b),
        ("gaze", "analyze", fixations, "--states", "1-2", "--restarts", 4),
        ("stats", "correlate", fixations, "--columns", "x,y"),
    ):
        status, _, complaint = seewhy(*command, "--server", compose.address)
        assert status == 0, complaint


@pytest.mark.parametrize(("tool", "heading"), [("grpcurl", "grpcurl"), ("node", "Node.js")])
def test_the_examples_of_the_manual(compose, as_a_user, program, tool, heading):
    program(tool)
    page = (ROOT / "docs/api.md").read_text().partition(f"## From {heading}")[2]
    example = re.findall(r"```sh\n(.*?)```", page, re.S)[0]
    example = re.sub(r"^(make|npm) .*\n", "", example, flags=re.M)  # `make test` has done these.
    printed = output_of("bash", "-ec", example.replace("localhost:50051", compose.address))
    assert "car" in printed


def test_prometheus_scrapes_every_process_and_answers_the_dashboard(compose, client):
    def ask(query):
        status, text = compose.containers["prometheus"].get(9090, f"/api/v1/{query}")
        assert status == 200, text
        return json.loads(text)["data"]

    def values(expression):
        return [
            float(found["value"][1]) for found in ask(f"query?query={quote(expression)}")["result"]
        ]

    client.stats.Holm(stats_pb2.HolmRequest(p=[0.5]))
    wait_for(lambda: values("up") == [1] * (2 * len(SERVICES) + 1), 30)
    assert len(values("seewhy_running")) == 2 * len(SERVICES)
    dashboard = json.loads((ROOT / "deploy/grafana/dashboards/seewhy.json").read_text())
    queries = [target["expr"] for panel in dashboard["panels"] for target in panel["targets"]]
    queries += [rule["query"] for rule in ask("rules")["groups"][0]["rules"]]
    server = compose.containers["detection-server"].get(9464, "/metrics")[1]
    known = {*re.findall(r"# TYPE (\w+)", server), *ask("label/__name__/values")}
    for query in queries:
        values(query)
        names = re.findall(r"\b(?:seewhy|nv|process)_\w+", query)
        assert {re.sub("_(bucket|count|sum)$", "", name) for name in names} <= known


def test_health_tells_the_truth_about_triton_and_redis(compose, client):
    def says(name):
        return compose.containers[name].get(8081, "/health")[1].strip()

    compose.containers["triton-cpu"].process.kill()
    wait_for(lambda: says("detection-server") == "triton/detector does not answer", 15)
    assert not compose.is_healthy("detection-server")
    assert says("gaze-server") == "ok"

    (redis := compose.containers["redis"].process).kill()
    names = "stats-server", "gaze-worker"
    wait_for(lambda: {says(name) for name in names} == {"redis does not answer"}, 15)
    assert client.stats.Holm(stats_pb2.HolmRequest(p=[0.5])).ByteSize()
    redis.start()
    wait_for(lambda: {says(name) for name in names} == {"ok"}, 15)

    compose.containers["stats-server"].process.kill()
    with pytest.raises(errors.UnavailableError, match="the gateway got no answer"):
        client.stats.Holm(stats_pb2.HolmRequest(p=[0.5]))
