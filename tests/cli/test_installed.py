import subprocess
import sys
import sysconfig
import venv
from pathlib import Path

ROOT = Path(__file__).parents[2]


def test_the_wheel_runs_the_demo_outside_the_checkout(tmp_path, browser):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stderr
        return done.stdout

    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "--outdir", ".", ROOT)
    venv.create(tmp_path / "env")
    python = tmp_path / "env/bin/python"
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        python,
        "install",
        "--no-deps",
        *tmp_path.glob("*.whl"),
    )
    # The dependencies, gigabytes of them, are borrowed; the checkout is not.
    (packages,) = tmp_path.glob("env/lib/*/site-packages")
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    assert run(python, "-c", "import seewhy; print(seewhy.__file__)").startswith(str(packages))

    run(tmp_path / "env/bin/seewhy", "demo", "--out", "demo")
    page = browser.new_page()
    page.goto((tmp_path / "demo/report.html").as_uri())
    assert page.locator(".card .photo").count() == 2
    assert page.locator("button", has_text="person").count() >= 4
