"""Grants: a guest's requests get a secret that the guest never has."""

import json
import subprocess
from pathlib import Path
from types import SimpleNamespace

import pytest

from harness import assert_refused, eventually, finish, read_line
from services import Service, basic, files_with, git_server, new_secret, sent

CURL = "curl -sS --max-time 100"
STATUS = f"{CURL} -o /dev/null -w '%{{http_code}} '"


@pytest.fixture(scope="module")
def scene(online, internet, tmp_path_factory):
    """The sandbox `agent`, with grants for api and git, and plain leave to reach other."""
    admin = online.using(PADDOCK_TOKEN=online.ok("tenant", "create", "granted").strip())
    secret, token, folder = new_secret(), new_secret(), tmp_path_factory.mktemp("git")
    api = internet.host("api.grant.test", "unnamed.grant.test").web(Service)
    other = internet.host("other.grant.test").web()
    git = internet.host("git.grant.test").web(git_server(folder, basic("me", token)))
    forged = internet.host("forged.grant.test")
    forged.http(Service, 443, forged.tls("other.grant.test"))
    admin.ok(
        *"grant add api --from-env API_KEY --domain api.grant.test".split(),
        *("--domain", "forged.grant.test", "--rule", "deny * /admin/**"),
        env={"API_KEY": f"\ufeff{secret}\r"},
    )
    admin.ok("grant", "add", "git", "--domain", "git.grant.test", input=token.encode())
    admin.ok("grant", "add", "unnamed", "--domain", "unnamed.grant.test", input=b"not for it")
    admin.ok(*"create --name agent --grant api --grant git --allow other.grant.test".split())
    yield SimpleNamespace(**locals(), sh=lambda line: admin.sh("agent", line))
    online.ok("tenant", "delete", "granted", "--yes")


def test_the_secret_reaches_its_own_verified_server_and_no_other(scene):
    output = scene.sh(
        f"""echo $API_KEY
        {CURL} -H "Authorization: Bearer $API_KEY" https://api.grant.test/echo -w '\\n'
        {CURL} -L -H 'Elsewhere: other.grant.test' https://api.grant.test/away
        {STATUS} --path-as-is https://api.grant.test/x/../admin/keys https://forged.grant.test/ \
            -o /dev/null --next {STATUS[4:]} -H 'Host: other.grant.test' https://api.grant.test/ \
            --next {STATUS[4:]} -H 'Host: api.grant.test' https://other.grant.test/
        {CURL} -H 'Host: api.grant.test' http://other.grant.test/ >/dev/null
        {CURL} https://unnamed.grant.test/ || echo shut"""
    )
    assert output.splitlines() == [
        "paddock-grant-api",
        "Bearer " + "*" * len(scene.secret),
        "other.grant.test /landed",
        "403 502 421 200 shut",
    ]
    assert sent(scene.api) == [f"Bearer {scene.secret}"] * 2
    assert sent(scene.other) == [None, None]
    assert not scene.forged.requests

    def uses():
        entries = scene.admin.ok("audit", "show", "--type", "credential").splitlines()
        return [entry for entry in entries if "/admin/keys" in entry or "/echo" in entry]

    eventually(lambda: len(uses()) == 2, "the audit log's entries")
    assert "allowed" in uses()[0] and "denied" in uses()[1]
    assert "could not be verified" in scene.admin.ok("network", "log", "--name", "agent")


def test_bodies_arrive_whole_with_a_length_or_in_chunks(scene):
    post = f"{CURL[4:]} https://api.grant.test/ -X POST -T"
    chunked = "-H 'Transfer-Encoding: chunked'"
    small, big, *digests = scene.sh(
        f"""cd /tmp; seq 26000 >small; yes $(seq 999) | head -c 13000000 >big
        md5sum small big | cut -c-32
        sudo curl {post} small --next {post} small {chunked} \
            --next {post} big --next {post} big {chunked}"""
    ).split()
    assert digests == [small, small, big, big]
    assert sent(scene.api) == [f"Bearer {scene.secret}"] * 4


def test_git_pushes_with_the_placeholder_and_the_secret_is_kept_nowhere(scene):
    seen = scene.sh(
        """git init -q -b main r && cd r && git -c user.name=a -c user.email=a@a.test \
            commit -q --allow-empty -m pushed &&
        git push -q https://me:$PADDOCK_GRANT_GIT@git.grant.test/repo.git main && sync &&
        env && cat /run/paddock/ca.crt"""
    )
    log = subprocess.check_output(["git", "-C", scene.folder / "repo.git", "log", "--format=%s"])
    assert log == b"pushed\n"
    assert basic("me", scene.token) in sent(scene.git)

    for command in "grant list", "inspect agent", "network show agent", "audit show":
        seen += scene.admin.ok(*command.split(), "--json")
    assert scene.token not in seen and scene.secret not in seen
    # Its logs, etcd's data, the store, the node's records and the guests' disks.
    assert files_with(scene.online.home / "cluster", "paddock-grant-git")
    assert not files_with(scene.online.home / "cluster", scene.token)
    for program in "api", "scheduler", "node1":
        dumped = Path(f"/proc/{scene.online.pid(program)}/coredump_filter").read_text()
        assert int(dumped, 16) == 0


def test_rotation_and_removal_reach_a_live_sandbox(scene, tmp_path):
    admin, fresh, saved = scene.admin, new_secret(), tmp_path / "secret"
    old_line = Path(admin.ok("ca", "path").strip()).read_text().splitlines()[1]
    saved.write_text(f"\ufeff{fresh}\r\n\r\n")
    admin.ok("grant", "add", "api", "--from-file", saved)
    assert admin.ok("ca", "rotate").strip() in admin.ok("ca", "show")

    leaf = scene.sh(
        f"""! grep -q '{old_line}' $SSL_CERT_FILE /etc/ssl/certs/ca-certificates.crt &&
        env -i {CURL} -o /dev/null -w '%{{certs}}' https://api.grant.test/"""
    )
    verify = ["openssl", "verify", "-x509_strict", "-purpose", "sslserver", "-CAfile"]
    subprocess.run([*verify, admin.ok("ca", "path").strip()], input=leaf.encode(), check=True)

    line = f"{CURL} -N https://api.grant.test/events"
    with admin.spawn("run", "--name", "agent", "--cmd", line, bufsize=0) as events:
        assert read_line(events.stdout) == "data: 0\n"
        Service.next_event.release()
        assert read_line(events.stdout) == "data: 1\n"
        assert admin.ok("grant", "remove", "api") == "api\n"
        assert finish(events).returncode != 0
    assert scene.sh(f"{CURL} https://api.grant.test/ || echo shut $API_KEY") == "shut\n"
    assert sent(scene.api) == [f"Bearer {fresh}"] * 2


def test_grants_are_listed_and_mistakes_are_refused_without_quoting_a_secret(scene):
    admin, secret = scene.admin, new_secret()
    admin.ok("grant", "add", "github", input=secret.encode())
    assert "api.github.com" in admin.ok("grant", "list")
    providers = json.loads(admin.ok("grant", "providers", "--json"))
    assert [provider["name"] for provider in providers] == ["anthropic", "github", "openai"]
    for words, given, reason in [
        (["openai", secret], "", "not taken as an argument"),
        (["openai", "--from-env", secret], "", "unset or empty"),
        (["openai", "--from-file", secret], "", "cannot open"),
        (["openai"], "\n", "is empty"),
        (["openai"], f"{secret}\n{secret}\n", "one line"),
        (["openai", "--header", f"X-Key: {secret}"], secret, "name alone"),
        (["openai", "--env", f"KEY={secret}"], secret, "no =VALUE"),
        (["mine"], secret, "needs a domain"),
    ]:
        result = admin.cli("grant", "add", *words, input=given.encode())
        assert_refused(result, reason)
        assert secret.encode() not in result.stderr
    assert secret not in admin.ok("audit", "show", "--type=operator")
    assert_refused(admin.cli("run", "--grant", "absent", "--", "true"), "no grant absent")
    scene.online.ok("tenant", "network", "granted", "--ceiling", "*.grant.test")
    assert_refused(admin.cli("run", "--grant", "github", "--", "true"), "github", "ceiling")
