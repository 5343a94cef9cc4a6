"""Saved clusters: which one a command goes to, and where a key is and is not sent."""

import json
import socket
import stat
import sys

import pytest

from api_tls_test import ADDRESS, ISOLATED, public_certificate
from harness import PADDOCK, assert_refused, fields, finish
from outside import ApiServer
from terminal import Terminal


@pytest.fixture
def user(no_cluster):
    """Someone with no local cluster, whose PADDOCK_HOME names an empty folder."""
    return no_cluster


def log_in(user, holder, name, *options, url=None):
    key = holder.env["PADDOCK_TOKEN"].encode()
    return user.cli("login", url or holder.url, "--name", name, *options, input=key)


def saved_file(user):
    return user.scratch / "config/paddock/clusters"


def tenant_of(user, *options, **variables):
    return user.using(**variables).json("whoami", *options)["tenant"]


def test_login_checks_the_key_and_keeps_it_private(user, cluster, tenant):
    assert_refused(user.cli("login", cluster.url, input=b"pdk_" + b"0" * 48), "key")
    assert_refused(user.cli("login", cluster.url), "no key was given")
    assert not saved_file(user).exists()
    result = log_in(user, tenant, "prod")
    assert fields(result.stdout.decode())["Tenant"] == tenant.name
    assert b"PADDOCK_HOME is set, and comes first" in result.stderr
    assert stat.S_IMODE(saved_file(user).stat().st_mode) == 0o600
    assert list(saved_file(user).parent.iterdir()) == [saved_file(user)]
    assert "pdk_" not in user.ok("cluster", "list") + user.ok("cluster", "list", "--json")


def test_a_key_in_the_place_of_the_url_is_not_repeated(user):
    result = user.cli("login", "pdk_123456")
    assert_refused(result, "give the key on stdin")
    assert b"123456" not in result.stderr


def test_a_key_file_from_an_editor(user, tenant):
    path = user.scratch / "key.txt"
    path.write_text(f"\ufeff\r\n {tenant.env['PADDOCK_TOKEN']} \r\n\r\n")
    assert user.json("login", tenant.url + "/", "--key-file", path)["cluster"] == "127.0.0.1"
    assert_refused(user.cli("login", tenant.url, "--key-file", "/dev/zero"), "one short line")


def test_the_prompt_hides_the_key_and_gives_the_terminal_back(user, tenant):
    key = tenant.env["PADDOCK_TOKEN"]
    with Terminal(user) as terminal:
        for typed, outcome in (("\x03", ""), (f"{key}\n", tenant.name)):
            terminal.type(f"paddock login {tenant.url}\n")
            terminal.expect("Key: ")
            terminal.type(typed)
            shown = terminal.expect("(?s).*ready> ")[0]
            assert outcome in shown and key not in shown
            terminal.type("stty -a | grep -o -- '-*echo ' | tr e E\n")
            assert terminal.expect("-?Echo")[0] == "Echo"
            terminal.expect("ready> ")


def test_which_cluster_a_command_goes_to(user, cluster, new_tenant):
    one, two = new_tenant(), new_tenant()
    log_in(user, one, "one")
    log_in(user, two, "two")
    homeless = user.using(PADDOCK_HOME="")
    by_url = {"PADDOCK_URL": cluster.url, "PADDOCK_TOKEN": cluster.token}

    assert tenant_of(homeless) == two.name
    homeless.ok("cluster", "use", "one")
    assert tenant_of(homeless) == one.name
    assert tenant_of(user, PADDOCK_HOME=str(cluster.home)) == "default"
    assert_refused(user.cli("whoami"), "no cluster is running")
    assert tenant_of(user, PADDOCK_CLUSTER="two") == two.name
    assert tenant_of(user, **by_url) == "default"
    assert tenant_of(user, "--cluster", "one", PADDOCK_CLUSTER="two", **by_url) == one.name
    assert json.loads(user.ok("--cluster", "two", "whoami", "--json"))["cluster"] == "two"

    assert_refused(user.cli("whoami", env=by_url | {"PADDOCK_CLUSTER": "two"}), "unset one")
    assert_refused(homeless.cli("whoami", env={"PADDOCK_TOKEN": "pdk_0"}), "without PADDOCK_URL")
    for unknown in ("three", ""):
        assert_refused(homeless.cli("whoami", "--cluster", unknown), "no cluster is saved")


def test_logout(user, tenant):
    log_in(user, tenant, "one")
    log_in(user, tenant, "two")
    assert user.json("logout", "one") == {"current": "two"}
    assert user.using(PADDOCK_HOME="").json("logout") == {"current": "local"}
    assert [each["name"] for each in user.json("cluster", "list")] == ["local"]
    assert "pdk_" not in saved_file(user).read_text()


def test_logins_at_once_are_all_kept(user, tenant):
    (user.scratch / "key").write_text(tenant.env["PADDOCK_TOKEN"])
    names = [f"cluster{number}" for number in range(10)]
    command = ["login", tenant.url, "--key-file", user.scratch / "key", "--name"]
    for process in [user.spawn(*command, name) for name in names]:
        assert finish(process).returncode == 0
    assert {each["name"] for each in user.json("cluster", "list")} == {"local", *names}


def test_a_saved_key_goes_to_no_other_url(user, tenant):
    log_in(user, tenant, "prod")
    with socket.create_server(("127.0.0.1", 0)) as other:
        url = "http://127.0.0.1:%d" % other.getsockname()[1]
        result = user.cli("list", env={"PADDOCK_URL": url, "PADDOCK_HOME": ""})
        assert_refused(result, "there is no key")
        assert_refused(log_in(user, tenant, "prod", url=url), "paddock logout prod")
        other.setblocking(False)
        with pytest.raises(BlockingIOError):
            other.accept()


def test_a_file_from_an_editor_or_another_version(user, tenant):
    log_in(user, tenant, "prod")
    text = saved_file(user).read_text()
    saved_file(user).write_text("\ufeff" + text.replace("\n", "\r\n\r\n"))
    assert tenant_of(user, "--cluster", "prod") == tenant.name
    saved_file(user).write_text(text.replace("version=1", "version=2"))
    assert_refused(user.cli("whoami", "--cluster", "prod"), "another version")
    assert_refused(log_in(user, tenant, "other"), "another version")


def test_https_with_an_authority_of_its_own(user, cluster, tenant, tmp_path):
    files = public_certificate(tmp_path)
    with ApiServer(cluster, tls_certificate=files.chain, tls_key=files.key) as server:
        url = f"https://{server.address}"
        assert_refused(log_in(user, tenant, "prod", url=url), "certificate", "--ca")
        assert log_in(user, tenant, "prod", "--ca", files.ca, url=url).returncode == 0
        files.ca.unlink()
        assert log_in(user, tenant, "prod", url=url).returncode == 0
        assert user.ok("run", "--cluster", "prod", "--ephemeral", "--cmd", "echo hi") == "hi\n"


LISTEN_AND_RUN = f"""
import select, socket, subprocess, sys
with socket.create_server(("{ADDRESS}", 80)) as server:
    status = subprocess.run(sys.argv[1:], timeout=60).returncode
    sys.exit(1 if select.select([server], [], [], 0)[0] else status)
"""


@pytest.mark.parametrize("command", [["list"], ["login", f"http://{ADDRESS}"]])
def test_no_key_leaves_loopback_in_the_clear(user, command):
    there = user.using(PADDOCK_URL=f"http://{ADDRESS}", PADDOCK_TOKEN="pdk_0")
    program, *words = *ISOLATED, sys.executable, "-c", LISTEN_AND_RUN, PADDOCK, *command
    assert_refused(there.cli(*words, program=program, input=b"pdk_0"), "use https://")
