"""Images that skopeo wrote, and a registry with TLS and a login."""

import subprocess

from harness import PADDOCK, UP_PATIENCE, assert_refused
from images import PASSWORD, USER, Image, Registry, file, shell_layer, tar


def test_every_form_of_an_image_gives_one_template(no_cluster, tmp_path):
    certificates = tmp_path / "certs"
    certificates.mkdir()
    certificate, key = certificates / "ca-certificates.crt", tmp_path / "key"
    subprocess.check_call(
        "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=ca".split()
        + ["-addext", "subjectAltName=DNS:localhost", "-out", certificate, "-keyout", key]
    )
    # Only this cluster trusts it.
    trusting = ("--mount", "sh", "-c", 'mount --bind "$0" /etc/ssl/certs && "$@"', certificates)
    no_cluster.ok(*trusting, PADDOCK, "up", "--pool=0", program="unshare", timeout=UP_PATIENCE)

    source = Image(shell_layer(), tar(file("a")), Env=["A=b"]).oci_archive(tmp_path / "source.tar")
    expected = no_cluster.json("template", "import", source)["digest"]

    def copy(target, *options):
        command = ["skopeo", "--insecure-policy", "copy", "-q", *options]
        subprocess.check_call([*command, f"oci-archive:{source}", target])

    def digest_for_new_tenant(name, *what, login=None):
        tenant = no_cluster.using(PADDOCK_TOKEN=no_cluster.ok("tenant", "create", name).strip())
        if login:
            assert_refused(tenant.cli("template", "import", *what), "login")
            tenant.ok("template", "login", login, "--user", USER, input=PASSWORD.encode())
        return tenant.json("template", "import", *what)["digest"]

    for kind in ("docker-archive", "oci-archive"):
        copy(f"{kind}:{tmp_path / kind}.tar:app:1")
        assert digest_for_new_tenant(kind, tmp_path / f"{kind}.tar") == expected

    with Registry(login=True, tls=(certificate, key)) as registry:
        named = registry.host.replace("127.0.0.1", "localhost")
        no_cluster.ok("template", "rules", "--allow", named, "--allow", registry.host)
        pushing = ("--dest-tls-verify=false", "--dest-creds", f"{USER}:{PASSWORD}")
        copy(f"docker://{named}/app:1", "--format=v2s2", *pushing)
        assert digest_for_new_tenant("pulled", f"{named}/app:1", login=named) == expected
        unnamed = no_cluster.cli("template", "import", f"{registry.host}/app:1")
        assert_refused(unnamed, "certificate")
