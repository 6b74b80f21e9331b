import re

from deploy.processes import ROOT
from tests.deploy.rehearsal import output_of

FOLDER = ROOT / "deploy/prometheus"


def test_promtool_accepts_the_configuration_and_every_alert_fires_when_it_should(program):
    output_of(program("promtool"), "check", "config", FOLDER / "prometheus.yml")
    output_of(program("promtool"), "test", "rules", FOLDER / "alerts.test.yml")
    alerts = set(re.findall(r"alert: (\w+)", (FOLDER / "alerts.yml").read_text()))
    assert alerts == set(
        re.findall(r"- alertname: (\w+)", (FOLDER / "alerts.test.yml").read_text())
    )
    assert alerts == set(re.findall(r"`(Seewhy\w+)`", (ROOT / "docs/servers.md").read_text()))
