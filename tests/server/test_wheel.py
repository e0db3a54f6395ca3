import os
import re
import subprocess
import sys
from pathlib import Path

from tests.support.server import Server

CHECKOUT = Path(__file__).parents[2]


def test_the_installed_wheel_serves_the_dashboard(tmp_path):
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", "-d", tmp_path]
    subprocess.run(build, cwd=CHECKOUT, check=True, capture_output=True)
    installed = tmp_path / "installed"
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--no-compile"]
    wheel = next(tmp_path.glob("*.whl"))
    subprocess.run([*install, "--target", installed, wheel], check=True, capture_output=True)
    # Shows that the pages do not come from the checkout.
    base = installed / "rauf_site/templates/base.html"
    base.write_text(base.read_text() + "<!-- installed -->")

    server = Server(tmp_path / "root", {**os.environ, "PYTHONPATH": str(installed)})
    server.start(command=(installed / "bin/rauf", "server", "start"))
    try:
        for path in ("/", "/api/docs"):
            page = server.get(path).text
            assert ("<!-- installed -->" in page) == (path == "/")
            assets = re.findall(r'<(?:script|link)\b[^>]*?(?:src|href)="([^"]+)"', page)
            assert assets
            for asset in assets:
                assert asset.startswith(("/static/", "data:"))
                assert asset.startswith("data:") or server.get(asset).status_code == 200, asset
    finally:
        server.stop()
