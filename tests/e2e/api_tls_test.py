"""The public port's TLS, as curl, grpcio and the CLI see it."""

import shutil
import subprocess
from types import SimpleNamespace

import pytest

from harness import assert_refused, eventually
from outside import ApiServer, Client, fetch, public_methods, settings_of

CURL_DISTRUSTS = 60
# From the range for documentation. It is given only to a namespace with no other interface.
ADDRESS = "192.0.2.1"
SET_UP_NETWORK = f'ip link set lo up && ip address add {ADDRESS}/32 dev lo && exec "$@"'
ISOLATED = ["unshare", "--net", "sh", "-c", SET_UP_NETWORK, "sh"]


def issue(folder, name, issuer=None, *extensions):
    command = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-noenc", "-subj", f"/CN={name}"]
    command += ["-keyout", f"{name}.key", "-out", f"{name}.crt", *extensions]
    command += ["-CA", f"{issuer}.crt", "-CAkey", f"{issuer}.key"] if issuer else []
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    return (folder / f"{name}.crt").read_text()


def public_certificate(folder):
    """As a public authority gives it: RSA, and with an intermediate."""
    issue(folder, "root")
    middle = issue(folder, "middle", "root")
    leaf = issue(folder, "leaf", "middle", "-addext", "subjectAltName=IP:127.0.0.1")
    (folder / "chain.crt").write_text(leaf + middle)
    return SimpleNamespace(
        ca=folder / "root.crt", chain=folder / "chain.crt", key=folder / "leaf.key"
    )


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    return public_certificate(tmp_path_factory.mktemp("certificate"))


@pytest.fixture(scope="module")
def url(cluster, files):
    with ApiServer(cluster, tls_certificate=files.chain, tls_key=files.key) as server:
        yield f"https://{server.address}"


@pytest.mark.parametrize("tls", [["--tls-max", "1.2"], ["--tlsv1.3"]])
@pytest.mark.parametrize("http", ["1.1", "2"])
def test_curl_gets_either_version_of_tls_and_of_http(cluster, files, url, tls, http):
    call = ["--json", "{}", "-H", f"Authorization: Bearer {cluster.token}"]
    path = public_methods()["WhoAmI"].path
    reply = fetch(url + path, "--cacert", files.ca, f"--http{http}", *tls, *call)
    assert (reply.status, reply.version, "ROLE_OPERATOR" in reply.body) == (200, http, True)


def test_old_tls_and_plain_http_are_not_spoken(files, url):
    old = ["--tls-max", "1.1", "--ciphers", "DEFAULT@SECLEVEL=0"]
    assert fetch(f"{url}/healthz", "--cacert", files.ca, *old).status == 0
    assert fetch(f"{url.replace('https', 'http')}/healthz").status == 0


def test_grpcio_runs_a_command(cluster, files, url, box):
    client = Client(url, cluster.token, files.ca)
    assert client("Run", sandbox=box, cmd="echo hi")["stdout"] == "hi\n"


def test_the_cli_needs_the_authority_and_the_right_host(cluster, files, url):
    env = {"PADDOCK_URL": url, "PADDOCK_TOKEN": cluster.token}
    assert_refused(cluster.cli("list", env=env), "certificate")
    env["PADDOCK_CA"] = str(files.ca)
    cluster.ok("list", env=env)
    env["PADDOCK_URL"] = url.replace("127.0.0.1", "localhost")
    assert_refused(cluster.cli("list", env=env), "mismatch")


def test_new_files_are_served_once_they_match_and_open_calls_go_on(cluster, files, tmp_path):
    mine = public_certificate(tmp_path)
    with ApiServer(cluster, tls_certificate=mine.chain, tls_key=mine.key, user="root") as server:
        url = f"https://{server.address}"
        client = Client(url, cluster.token, mine.ca)
        with client.open("WatchEvents") as watch:
            next(watch)
            shutil.copy(files.chain, mine.chain)
            eventually(lambda: "keeping the old certificate" in server.log)
            assert fetch(f"{url}/healthz", "--cacert", mine.ca).status == 200
            shutil.copy(files.key, mine.key)
            eventually(lambda: fetch(f"{url}/healthz", "--cacert", files.ca).status == 200)
            assert fetch(f"{url}/healthz", "--cacert", mine.ca).exit == CURL_DISTRUSTS
            client("Run", cmd="true")
            assert "sandboxId" in next(watch)


def test_the_clusters_own_certificate_can_be_served(cluster):
    ca = settings_of(cluster, "api")["identity"] + "/ca.crt"
    with ApiServer(cluster, tls="true") as server:
        route = ["--connect-to", f"::{server.address}"]
        assert fetch("https://api.paddock/healthz", "--cacert", ca, *route).body == "ok\n"


def test_files_that_cannot_be_served_are_named_at_the_start(cluster, files):
    for settings, part in [
        ({"tls_key": files.key}, "set both"),
        ({"tls_certificate": files.ca, "tls_key": files.key}, "root.crt"),
        ({"tls_certificate": files.key, "tls_key": files.key}, "certificates in PEM"),
        ({"tls_certificate": files.chain, "tls_key": f"{files.key}.absent"}, "leaf.key.absent"),
    ]:
        with ApiServer(cluster, **settings) as server:
            assert part in server.failure()


@pytest.mark.parametrize("host", [ADDRESS, "0.0.0.0", "[::]"])
def test_plain_http_off_loopback_is_refused(cluster, host):
    with ApiServer(cluster, ISOLATED, listen=f"{host}:8080") as server:
        assert "in plain text" in server.failure()
        assert "behind_tls_proxy" in server.log


@pytest.mark.parametrize("scheme, setting", [("http", "behind_tls_proxy"), ("https", "tls")])
def test_tls_or_a_proxy_allows_any_address(cluster, scheme, setting):
    with ApiServer(cluster, ISOLATED, listen=f"{ADDRESS}:8080", **{setting: "true"}) as server:
        url = f"{scheme}://api.paddock"
        options = ["--connect-to", f"::{server.address}"]
        options += ["--cacert", settings_of(cluster, "api")["identity"] + "/ca.crt"]
        inside = ["nsenter", "--net", f"--target={server.process.pid}"]
        assert fetch(f"{url}/healthz", *options, prefix=inside).status == 200
