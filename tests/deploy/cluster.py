"""As much of a kubelet, a Service and a network policy as our manifests use."""

import re
from functools import cache

import yaml

from deploy.processes import ROOT
from tests.deploy.rehearsal import Container, Rehearsal, output_of


@cache
def rendered(overlay):
    return output_of(
        "kubectl", "kustomize", "--kubeconfig=/dev/null", ROOT / "k8s/overlays" / overlay
    )


class Manifests:
    def __init__(self, overlay):
        self._objects = list(yaml.safe_load_all(rendered(overlay)))
        workloads = self.of("Deployment") | self.of("StatefulSet")
        self.pods = {name: workload["spec"]["template"] for name, workload in workloads.items()}

    def of(self, kind):
        return {
            found["metadata"]["name"]: found for found in self._objects if found["kind"] == kind
        }

    def main(self, pod):
        (container,) = self.pods[pod]["spec"]["containers"]
        return container

    def ports(self, pod):
        return {port["name"]: port["containerPort"] for port in self.main(pod)["ports"]}

    def selected(self, selector):
        def matches(labels):
            return selector.get("matchLabels", {}).items() <= labels.items() and all(
                rule["operator"] == "In" and labels.get(rule["key"]) in rule["values"]
                for rule in selector.get("matchExpressions", ())
            )

        return [name for name, pod in self.pods.items() if matches(pod["metadata"]["labels"])]

    def behind(self, service):
        """The pod and the port's name that a Service leads to."""
        spec = self.of("Service")[service]["spec"]
        (pod,), (port,) = self.selected({"matchLabels": spec["selector"]}), spec["ports"]
        return pod, port["targetPort"]

    def callers(self, pod, port):
        """Which of our pods the network policies let reach a port."""
        allowed = set()
        for policy in (found["spec"] for found in self.of("NetworkPolicy").values()):
            for rule in policy.get("ingress", ()):
                if pod in self.selected(policy["podSelector"]) and {"port": port} in rule["ports"]:
                    for peer in rule.get("from", [{"podSelector": {}}]):
                        allowed |= (
                            {*self.selected(peer["podSelector"])}
                            if "podSelector" in peer
                            else set()
                        )
        return allowed


class Cluster(Rehearsal):
    """`replicas` has each workload's containers. The certificate also names `spare_hosts`."""

    def up(self, manifests, shared, overrides):
        """`overrides` replaces values of config maps."""
        self.manifests, self._overrides = manifests, overrides
        self.replicas = {name: [] for name in manifests.pods}
        hosts = {name: self.new_host() for name in manifests.pods}
        self.spare_hosts, self.secrets = [self.new_host(), self.new_host()], self.folder / "secrets"
        script = ROOT / "deploy/make-secrets.sh"
        output_of("sh", script, self.secrets, hosts["gateway"], *self.spare_hosts)
        for name, service in manifests.of("Service").items():
            pod, port = manifests.behind(name)
            address = f"{hosts[pod]}:{manifests.ports(pod)[port]}"
            self.routes[f"{name}:{service['spec']['ports'][0]['port']}"] = address
        (settings,) = (m["data"] for n, m in manifests.of("ConfigMap").items() if "settings" in n)
        self.supply_models(self.volume("models"), settings["MODELS"].split(), shared)
        # Every pod that has one has the same first step.
        pod = manifests.pods["triton"]
        (download,) = pod["spec"]["initContainers"]
        assert all(
            p["spec"].get("initContainers") in (None, [download]) for p in manifests.pods.values()
        )
        self.start(self._container("download", pod, download, "")).wait_for_success()
        for name in manifests.pods:
            self.add(name, hosts[name])
        # The gateway finds Triton only once that is ready, and its callers wait for both.
        for name in sorted(manifests.pods, key=lambda name: name != "triton"):
            self.wait_until_ready(self.replicas[name][0])

    def add(self, name, host=""):
        pod, main = self.manifests.pods[name], self.manifests.main(name)
        self.replicas[name].append(container := self.start(self._container(name, pod, main, host)))
        return container

    def wait_until_ready(self, container):
        for probe in ("startupProbe", "readinessProbe", "livenessProbe"):
            container.wait_until(lambda probe=probe: self.passes(container, probe))
        for port in self.manifests.ports(container.name).values():
            container.wait_until(lambda port=port: container.listens(port))
        self.update_dns(container.name)

    def passes(self, container, kind):
        probe = self.manifests.main(container.name).get(kind, {})
        ports = self.manifests.ports(container.name)
        if request := probe.get("httpGet"):
            return container.get(ports[request["port"]], request["path"])[0] == 200
        if "tcpSocket" in probe:
            return container.listens(ports[probe["tcpSocket"]["port"]])
        return not probe or container.passes(probe["exec"]["command"])

    def update_dns(self, pod):
        """A headless Service names the replicas that are ready."""
        ready = [c.host for c in self.replicas[pod] if self.passes(c, "readinessProbe")]
        for name, service in self.manifests.of("Service").items():
            if service["spec"].get("clusterIP") == "None" and self.manifests.behind(name)[0] == pod:
                self.publish(f"{name}.{service['metadata']['namespace']}.svc.cluster.local", ready)

    def _container(self, name, pod, spec, host):
        env = {}
        for source in spec.get("envFrom", ()):
            env |= self._config(source["configMapRef"]["name"])
        for variable in spec.get("env", ()):
            env[variable["name"]] = self._value(variable, env, pod, spec)
        volumes = {volume["name"]: volume for volume in pod["spec"]["volumes"]}
        mounts = {
            mount["mountPath"]: self._source(name, mount["name"], volumes.get(mount["name"], {}))
            for mount in spec["volumeMounts"]
        }
        command, arguments = (
            [_expand(w, env) for w in spec.get(k, ())] for k in ("command", "args")
        )
        return Container(name, spec["image"], command, arguments, env, mounts, host)

    def _config(self, name):
        data = self.manifests.of("ConfigMap")[name]["data"]
        return {key: self._overrides.get(key, value) for key, value in data.items()}

    def _value(self, variable, env, pod, spec):
        match variable.get("valueFrom"):
            case None:
                return _expand(variable["value"], env)
            case {"fieldRef": {"fieldPath": "metadata.namespace"}}:
                return next(iter(self.manifests.of("Namespace")))
            case {"fieldRef": {"fieldPath": path}}:
                return pod["metadata"]["labels"][
                    re.fullmatch(r"metadata.labels\['(.*)'\]", path)[1]
                ]
            case {"resourceFieldRef": {"resource": "requests.cpu"}}:
                return spec["resources"]["requests"]["cpu"]
            case {"configMapKeyRef": {"name": name, "key": key}}:
                return self._config(name)[key]
        raise NotImplementedError(variable)

    def _source(self, pod, name, volume):
        match volume:
            case {"secret": {"secretName": secret}}:
                return self.secrets / secret
            case {"configMap": {"name": config}}:
                return self._config(config)
            case {"persistentVolumeClaim": {"claimName": claim}}:
                assert claim in self.manifests.of("PersistentVolumeClaim")
                return self.volume(claim)
        return self.volume(f"{pod}-{len(self.replicas.get(pod, ()))}-{name}")


def _expand(text, env):
    return re.sub(r"\$\$|\$\((\w+)\)", lambda m: env.get(m[1], m[0]) if m[1] else "$", text)
