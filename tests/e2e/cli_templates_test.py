"""Templates as tenants and operators handle them. Guests boot from one image, which is dear."""

import json

import pytest

from harness import assert_refused, fields, finish
from images import PASSWORD, USER, Image, Registry, file, shell_layer, tar

APP = Image(shell_layer(), tar(file("motto", "only once\n")), User="app")


def allowed(cluster, **options):
    with Registry(**options) as started:
        cluster.ok("template", "rules", "--allow", started.host)
        yield started
        cluster.ok("template", "rules", "--disallow", started.host)


@pytest.fixture(scope="module")
def registry(cluster):
    yield from allowed(cluster)


@pytest.fixture
def locked_registry(cluster):
    yield from allowed(cluster, login=True)


def template(who, *args, **options):
    return json.loads(who.ok("template", *args, "--json", **options))


def listed(who):
    return {each["name"]: each for each in template(who, "list")}


def small(word):
    return Image(shell_layer(), tar(file("word", word)))


def test_an_image_is_pulled_once_at_its_first_use_and_outlives_its_name(tenant, registry):
    image = registry.push("race/app:1", APP)
    racers = [
        tenant.spawn("run", "--name", "web", "--template", image, "--cmd", "cat /motto -")
        for _ in range(3)
    ]
    for racer in racers:
        racer.stdin.write(b"early input")
    key = tenant.env["PADDOCK_TOKEN"]
    run = {"sandbox": "web", "settings": {"template": image}, "cmd": "cat /motto"}
    assert tenant.api("Run", run, key)[1].get("stdout") == "only once\n"
    results = [finish(racer) for racer in racers]
    assert {result.stdout for result in results} == {b"only once\nearly input"}
    assert any(f"paddock: template {image}: " in result.stderr.decode() for result in results)
    assert len(registry.pulls("race/app/manifests")) == 1

    made = listed(tenant)[image]
    assert (made["scope"], made["state"], made["source"]) == ("private", "ready", image)
    assert tenant.json("inspect", "--name", "web")["template_digest"] == made["digest"]
    assert tenant.ok("template", "delete", image) == f"{image}\n"
    assert image not in listed(tenant)
    assert tenant.sh("web", "cat /motto", "--template", image) == "only once\n"


def test_a_login_and_what_it_pulls_are_the_tenants_own(cluster, new_tenant, locked_registry):
    owner, other = new_tenant(), new_tenant()
    host, image = locked_registry.host, locked_registry.push("secret:1", small("secret"))
    assert_refused(owner.cli("create", "--template", image), image, "login")
    owner.ok("template", "login", host, "--user", USER, input=f"\ufeff{PASSWORD}\r\n".encode())
    digest = template(owner, "import", image, "--name", "mine")["digest"]

    assert_refused(other.cli("create", "--template", image), "login")
    assert_refused(other.cli("create", "--template", "mine"), "no template")
    assert_refused(other.cli("create", "--template", digest), "not a template name")
    assert "mine" not in listed(other) and template(other, "logins") == []

    shown = owner.ok("template", "logins", "--json")
    assert [(each["registry"], each["user"]) for each in json.loads(shown)] == [(host, USER)]
    logs = (cluster.home / "cluster/etcd").rglob("*.wal")
    kept = "".join(log.read_bytes().rstrip(b"\0").decode(errors="replace") for log in logs)
    assert f"login/{host}" in kept
    assert PASSWORD not in shown + kept + "".join(map(cluster.log, ("api", "scheduler", "node1")))
    owner.ok("template", "logout", host)
    assert_refused(owner.cli("template", "import", image), "login")


def test_only_an_operator_opens_a_registry_or_publishes(cluster, tenant, tmp_path):
    with Registry() as unlisted:
        image = unlisted.push("app:1", APP)
        assert_refused(tenant.cli("run", "--template", image, "--", "true"), "--allow")
        assert_refused(tenant.cli("template", "rules", "--allow", unlisted.host), "operator")
        assert unlisted.pulls() == []
    assert "docker.io" in template(tenant, "rules")["registries"]

    archive = APP.docker_archive(tmp_path / "for-all.tar")
    assert_refused(tenant.cli("template", "import", archive, "--publish"), "operator")
    assert cluster.ok("template", "import", archive, "--publish") == "for-all\n"
    assert listed(tenant)["for-all"]["scope"] == "published"
    assert template(tenant, "build", "for-all")["digest"] == listed(cluster)["for-all"]["digest"]
    assert_refused(tenant.cli("template", "delete", "for-all"), "--published")
    cluster.ok("template", "delete", "for-all", "--published")
    assert_refused(tenant.cli("create", "--template", "for-all"), "no template")


def test_an_archive_may_be_piped_and_a_name_may_move(tenant, registry, tmp_path):
    kept = template(tenant, "import", registry.push("moving:1", small("kept")), "--name", "kept")
    piped = small("gone").oci_archive(tmp_path / "any").read_bytes()
    gone = template(tenant, "import", "-", "--name", "gone", input=piped)
    assert listed(tenant)["gone"]["digest"] == gone["digest"] != kept["digest"]

    moved = template(tenant, "import", registry.push("moving:1", small("new")), "--name", "kept")
    assert listed(tenant)["kept"]["digest"] == moved["digest"] != kept["digest"]


def test_a_bad_source_says_what_is_wrong_and_leaves_nothing(tenant, registry, tmp_path):
    (tmp_path / "empty.tar").touch()
    (tmp_path / "notes.tar").write_text("not an archive")
    for source, part in {
        tmp_path / "absent.tar": "No such file",
        tmp_path: "Is a directory",
        tmp_path / "empty.tar": "is empty",
        tmp_path / "notes.tar": "archive",
        "-": "--name",
        "Python:3": "lower case",
        f"{registry.host}/absent:1": "absent:1",
    }.items():
        assert_refused(tenant.cli("template", "import", source), part)
    assert_refused(tenant.cli("template", "build", "pyhton"), "python")
    assert {each["scope"] for each in listed(tenant).values()} <= {"built_in", "published"}


def test_auto_says_why_and_leaves_alone_what_exists(cluster, box, tenant):
    def why(who, *args):
        return fields(who.cli("run", "--explain", *args).stderr.decode())["Template"]

    assert why(tenant, "--cmd", "touch django") == (
        "base (nothing in the command or the workspace points to another)"
    )
    assert tenant.ok("run", "--cmd", "false && pip install pytest; echo go; ls") == "go\ndjango\n"
    assert why(tenant, "--template", "base", "--", "true") == "base (it was asked for)"
    assert why(cluster, "--name", box, "--", "cargo") == (
        "base (the sandbox exists already, though the command runs cargo, which points to rust)"
    )
    for clue, chosen in (
        ({"manifests": ["README.md", "go.mod"]}, "go"),
        ({"ensure": ["cargo fetch"]}, "rust"),
        ({"language": "Shell", "cmd": "go vet"}, "go"),
    ):
        reply = cluster.api("Run", {"cmd": "true", "failIfUnbuilt": True} | clue)[1]
        assert reply["message"].startswith(f"unbuilt template {chosen} ")
