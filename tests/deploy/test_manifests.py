"""k8s/, judged by a real API server, and for what its objects say of one another."""

import json
import os
import re
import secrets
import shlex
import shutil
import subprocess
from contextlib import ExitStack

import pytest

from deploy.processes import ROOT, Process, free_port, wait_for
from seewhy.stack import SERVICES
from tests.deploy.cluster import Manifests, rendered
from tests.deploy.rehearsal import output_of

overlays = pytest.mark.parametrize("overlay", ["cpu", "gpu"])


@pytest.fixture(scope="module")
def kubectl(program, tmp_path_factory):
    folder, token = tmp_path_factory.mktemp("kubernetes"), secrets.token_hex()
    store, peers, port = (
        f"http://127.0.0.1:{free_port()}",
        f"http://127.0.0.1:{free_port()}",
        free_port(),
    )
    etcd = [program("etcd"), "--data-dir", folder / "etcd", "--initial-cluster", f"default={peers}"]
    etcd += ["--listen-client-urls", store, "--advertise-client-urls", store]
    etcd += ["--listen-peer-urls", peers, "--initial-advertise-peer-urls", peers]
    output_of(program("openssl"), "genrsa", "-out", key := folder / "accounts.key", "2048")
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    api = [program("kube-apiserver"), "--etcd-servers", store, "--secure-port", port]
    api += ["--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--cert-dir", folder]
    api += ["--endpoint-reconciler-type=none", "--service-cluster-ip-range=10.0.0.0/24"]
    api += ["--service-account-key-file", key, "--service-account-signing-key-file", key]
    api += ["--service-account-issuer", url := f"https://127.0.0.1:{port}"]
    api += ["--token-auth-file", folder / "tokens.csv", "--authorization-mode=RBAC"]
    command = [program("kubectl"), "--kubeconfig=/dev/null", "--server", url, "--token", token]
    command += ["--certificate-authority", folder / "apiserver.crt", "--warnings-as-errors"]
    command += ["--cache-dir", folder / "cache"]

    def run(*arguments, text=None):
        options = {"input": text, "capture_output": True, "text": True}
        return subprocess.run([*command, *arguments], check=False, **options)

    with ExitStack() as stack:
        for server, ready in ((etcd, "ready to serve client"), (api, "Serving securely")):
            process = Process(server, folder / f"{len(server)}.log", ready)
            stack.callback(process.kill)
            process.wait_until_ready()
        wait_for(lambda: run("get", "--raw", "/readyz").stdout == "ok", 120)
        # A dry run makes no namespace, and everything else needs one.
        assert not run("apply", "-f", ROOT / "k8s/base/namespace.yaml").returncode
        run.words = shlex.join(map(str, command))
        yield run


@overlays
def test_an_api_server_accepts_it_with_no_warning(kubectl, overlay):
    done = kubectl("apply", "--dry-run=server", "-k", ROOT / "k8s/overlays" / overlay)
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout.count("server dry run") == rendered(overlay).count("\nkind: ")


def test_that_api_server_does_enforce_the_restricted_level(kubectl):
    faulty = rendered("cpu").replace("runAsNonRoot: true", "runAsNonRoot: false", 1)
    done = kubectl("apply", "--dry-run=server", "-f", "-", text=faulty)
    assert done.returncode
    assert 'violate PodSecurity "restricted' in done.stderr


def test_the_manuals_installation_brings_every_secret_and_image(kubectl, tmp_path):
    for folder in ("k8s", "deploy"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    block = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/kubernetes.md").read_text(), re.S)[1]
    script = f'kubectl() {{ {kubectl.words} "$@"; }}\n{block}'
    output_of("bash", "-ec", script, cwd=tmp_path, env=os.environ | {"REGISTRY": "ours.example"})

    def stored(kind):
        found = json.loads(kubectl("-n", "seewhy", "get", kind, "-o", "json").stdout)["items"]
        return {item["metadata"]["name"]: item for item in found}

    workloads = json.dumps(stored("deployments,statefulsets"))
    assert set(re.findall(r'"secretName": "(\w+)"', workloads)) == stored("secrets").keys()
    assert set(re.findall(r'"image": "(\S*seewhy\S*)"', workloads)) == {
        f"ours.example/seewhy-{target}:1" for target in ("slim", "full", "triton")
    }
    (settings,) = set(re.findall(r'"name": "(settings[\w-]*)"', workloads))
    assert {"MODELS", "SEEWHY_RESULT_DAYS"} < stored("configmaps")[settings]["data"].keys()


@overlays
def test_every_pod_has_probes_limits_and_a_budget_and_no_secret_is_included(program, overlay):
    program("kubectl")
    manifests = Manifests(overlay)
    budgets = manifests.of("PodDisruptionBudget").values()
    covered = [pod for budget in budgets for pod in manifests.selected(budget["spec"]["selector"])]
    assert sorted(covered) == sorted(manifests.pods.keys() - {"redis"})
    for name in manifests.pods:
        main = manifests.main(name)
        assert {"livenessProbe", "readinessProbe"} < main.keys()
        assert "memory" in main["resources"]["limits"]
        assert main["securityContext"]["readOnlyRootFilesystem"]
    triton = manifests.main("triton")
    assert ("nvidia.com/gpu" in triton["resources"]["limits"]) == (overlay == "gpu")
    assert ("--model-config-name=cpu" in triton.get("args", ())) == (overlay == "cpu")
    assert not manifests.of("Secret")


def test_each_service_scales_its_own_servers_and_its_workers_by_its_queue(program):
    program("kubectl")
    scalers = Manifests("cpu").of("HorizontalPodAutoscaler")
    assert all(name == found["spec"]["scaleTargetRef"]["name"] for name, found in scalers.items())
    for name in SERVICES:
        assert scalers[f"{name}-server"]["spec"]["minReplicas"] > 1
        metric = scalers[f"{name}-worker"]["spec"]["metrics"][0]["external"]["metric"]
        assert metric == {
            "name": "seewhy_queue_depth",
            "selector": {"matchLabels": {"queue": name}},
        }


def test_the_network_policies_admit_those_who_need_a_port_and_no_others(program):
    program("kubectl")
    manifests = Manifests("cpu")

    def both(*names):
        return {f"{name}-{role}" for name in names for role in ("server", "worker")}

    expected = {f"{name}-server": {"gateway"} for name in SERVICES} | {
        "gateway": set(manifests.pods),
        "redis": both(*SERVICES),
        "triton": {"gateway"},
        "triton-balancer": both("detection", "face") | {"triton"},
    }
    found = {name: manifests.callers(*manifests.behind(name)) for name in manifests.of("Service")}
    assert found == expected
