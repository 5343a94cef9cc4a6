"""Bundles and --package with real pip, npm and apt, and policies across restarts."""

import json
import subprocess
import threading

from egress_policy_test import admin, reached  # noqa: F401
from harness import BIN, IMAGES, PATIENCE, assert_refused, finish
from package_hosts import Index, NpmRegistry

# Emulated, npm and pip are slow.
UNHURRIED = {"timeout": 900}


def stand_in_for(tenant, bundle, internet, handler):
    """Test hosts under the names and ports that the bundle has in the sandbox `box`."""
    entries = json.loads(tenant.ok("network", "set", "box", "--allow", bundle, "--json"))["allow"]
    ports = {int(entry.split(":")[1]) for entry in entries}
    host = internet.host(*{entry.split(":")[0] for entry in entries})
    for port in ports:
        host.http(handler, port, None if port == 80 else host.tls())
    return host


def test_pip_uses_the_bundle_and_a_failed_install_shuts_it(admin, internet):  # noqa: F811
    class Pypi(Index):
        files_at = "https://files.pythonhosted.org"

    internet.host("pypi.org", "files.pythonhosted.org").web(Pypi)
    line = "pip install -q first && sudo pip install -q second && python3 -c 'import first, second'"
    run = ["run", "--ephemeral", "--allow", "pypi", "--timeout", "0", "--cmd", line]
    assert admin.ok(*run, **UNHURRIED) == "first is installed\nsecond is installed\n"

    failed = admin.cli("run", "--name", "box", "--package", "absent", "--cmd", "touch ran")
    assert (failed.returncode, b"No matching distribution" in failed.stderr) == (125, True)
    assert admin.sh("box", "ls") == ""
    assert reached(admin, "box", "pypi.org") == []

    line = "python3 -c 'import {}'; curl -s https://pypi.org/ || echo shut"
    both = {
        name: admin.spawn("run", "--name", "box", "--package", name, "--cmd", line.format(name))
        for name in ("left", "right")
    }
    for name, process in both.items():
        assert finish(process).stdout.decode() == f"{name} is installed\nshut\n"


def test_plain_mirrors_serve_a_hardened_sandbox_and_npm(
    online, admin, internet, request  # noqa: F811
):
    subprocess.check_call([BIN / "paddock-image", "ensure", IMAGES, "node"])
    internet.host("pip.mirror.test").http(Index)
    internet.host("npm.mirror.test").web(NpmRegistry)
    mirrors = ["pypi=http://pip.mirror.test/simple", "npm=https://npm.mirror.test/"]
    online.ok("cluster", "network", *(f"--mirror={mirror}" for mirror in mirrors))
    request.addfinalizer(lambda: online.ok("cluster", "network", "--mirror", "none"))

    run = ["run", "--hardened", "--cmd", "python3 -c 'import tiny'", "--package"]
    assert admin.ok(*run, "tiny", **UNHURRIED) == "tiny is installed\n"
    assert_refused(admin.cli(*run, "npm:tiny"), "hardened")
    line = "sudo npm install --global --silent --no-audit tiny && tiny"
    run = ["run", "--template", "node", "--allow", "npm", "--timeout", "0", "--cmd", line]
    assert admin.ok(*run, **UNHURRIED) == "tiny is installed\n"


def test_npm_and_apt_use_the_templates_own_hosts(admin, internet):  # noqa: F811
    subprocess.check_call([BIN / "paddock-image", "ensure", IMAGES, "node"])
    admin.ok("create", "--name", "box", "--template", "node")
    debian = stand_in_for(admin, "debian", internet, NpmRegistry)
    admin.sh("box", "sudo apt-get update || true")
    assert any(request.path.endswith("/InRelease") for request in debian.requests)

    registry = stand_in_for(admin, "npm", internet, NpmRegistry)
    line = "cd $(mktemp -d) && npm install --silent --no-audit near && node_modules/.bin/near"
    assert admin.sh("box", line, "--timeout", "0", **UNHURRIED) == "near is installed\n"

    admin.ok("network", "set", "box", "--network", "none")
    line = "tiny && node -e 'require(\"tiny\")' && node -e 'import(\"tiny\")' && ls -A"
    output = admin.sh("box", line, "--package", "tiny@1", "--timeout", "0", **UNHURRIED)
    assert output == "tiny is installed\n" * 3
    assert admin.cli("run", "--name", "box", "--", "getent", "hosts", registry.names[0]).returncode


def test_a_node_that_dies_comes_back_to_the_latest_rules(online, admin, internet):  # noqa: F811
    asked, over = threading.Event(), threading.Event()

    class Stuck(Index):
        def do_GET(self):
            asked.set()
            over.wait(PATIENCE)

    hosts = ("kept.restart.test", "lost.restart.test", "pypi.org")
    site = internet.host(*hosts).http()
    site.http(Stuck, 443, site.tls())
    admin.ok("create", "--name", "box", "--allow", "*.restart.test")
    installer = admin.spawn("run", "--name", "box", "--package", "tiny", "--", "true")
    assert asked.wait(PATIENCE)

    online.kill("node1")
    over.set()
    assert finish(installer).returncode == 125
    ceiling = ["--ceiling", "kept.restart.test", "--ceiling", "pypi"]
    assert b"1 sandbox will follow" in online.cli("tenant", "network", admin.name, *ceiling).stderr
    online.up()
    assert reached(admin, "box", *hosts) == ["kept.restart.test"]

    online.down()
    online.up()
    assert reached(admin, "box", *hosts) == ["kept.restart.test"]
