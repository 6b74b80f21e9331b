"""Faces on the whole stack: Triton, Redis, workers and a server."""

import re

from deploy import processes
from tests.conftest import missing


def test_the_cluster_gives_the_embedded_results_and_keeps_no_face(
    cluster, seewhy, shared, tmp_path, monkeypatch
):
    if not processes.has_triton():
        missing("needs Triton, which `make test` unpacks")
    # Only Triton has the embedder.
    port, models = processes.free_port(), {"SEEWHY_MODEL_DIR": str(shared / "models")}
    cluster.keep(processes.triton(tmp_path, port, models))
    cluster.env["SEEWHY_TRITON_URL"] = f"127.0.0.1:{port}"
    cluster.env["SEEWHY_FACE_LANDMARKER"] = str(shared / "models/face_landmarker.task")
    cluster.env["SEEWHY_LOG_LEVEL"] = "debug"
    cluster.worker()
    remote = "--server", cluster.server().events("ready")[0]["listen"]
    monkeypatch.setenv("SEEWHY_MODEL_DIR", models["SEEWHY_MODEL_DIR"])
    a, b = sorted(shared.glob("data/faces/Abdullah_Gul/*"))[:2]

    explain = "face", "explain", a, b, "--concepts", "eyes", "--published-only", "--mask", "noise"
    assert seewhy(*explain, "--json", *remote) == (0, *seewhy(*explain, "--json")[1:])
    assert not [path for path in tmp_path.glob("data/**/*") if path.is_file()]

    (tmp_path / "pairs.csv").write_text(f"image_a,image_b\n{a},{b}\n")
    for command in (("concepts", a, "--samples", 28), ("verify", tmp_path / "pairs.csv")):
        name = seewhy("face", *command, *remote, "--detach")[1].strip()
        embedded = seewhy("face", *command, "--json")[1]
        assert seewhy("jobs", "wait", name, *remote, "--json")[:2] == (0, embedded)

    processes.wait_for(lambda: not list(tmp_path.glob("data/jobs/*/request.pb")), 10)
    kept = [path.stat().st_size for path in tmp_path.glob("data/**/*") if path.is_file()]
    assert max(kept) < 2048, "less than a photo or an embedding"
    logs = "".join(path.read_text() for path in tmp_path.glob("*.log"))
    assert "ExplainFaces" in logs
    assert "Abdullah" not in logs
    assert not re.search(r"(-?0\.\d+,?\s+){8}|[\w+/\\]{300}", logs)
