"""A gaze analysis on real Celery workers."""

from seewhy.gaze.simulation import simulate


def test_workers_give_the_embedded_result_and_a_detached_job_can_be_fetched(
    cluster, seewhy, tmp_path
):
    simulate(participants=10, stimuli=4).table.to_csv(data := tmp_path / "study.csv", index=False)
    command = "gaze", "analyze", data, "--states", "1-3", "--restarts", 12, "--seed", 3
    assert seewhy(*command, "--out", tmp_path / "embedded")[0] == 0

    cluster.worker(count=2)
    remote = "--server", cluster.server().events("ready")[0]["listen"]
    status, name, _ = seewhy(*command, *remote, "--detach")
    assert status == 0
    assert seewhy("jobs", "wait", name.strip(), *remote, "--out", tmp_path / "queued")[0] == 0
    for file in (tmp_path / "embedded").iterdir():
        assert file.read_bytes() == (tmp_path / "queued" / file.name).read_bytes(), file.name

    logs = "".join(path.read_text() for path in tmp_path.glob("*.log"))
    assert "gaze" in logs
    assert "p01" not in logs
    assert not list((tmp_path / "data").glob("uploads/*/*"))
