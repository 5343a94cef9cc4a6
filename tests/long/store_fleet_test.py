"""A fleet whose nodes have nothing in common but an S3 service, which they reach over TLS."""

import ssl
import subprocess

import pytest

from fleet import Fleet
from harness import IMAGES, assert_refused, eventually
from images import Image, file, shell_layer, tar
from seaweed import Front, Seaweed

PREFIX = "fleet"
OTHER_BUILD = "0" * 32


class S3Fleet(Fleet):
    def node_settings(self, node):
        own = {"images": self.other_images()} if node == "n2" else {}
        return super().node_settings(node) | {"store_grace_seconds": 20} | own

    def other_images(self):
        """As if `base` had been built at another time."""
        images = self.scratch / "images"
        subprocess.check_call(["cp", "-al", IMAGES, images])
        subprocess.check_call(["rm", "-rf", images / "memory"])
        name = images / "templates/base"
        (images / "roots" / name.readlink().name).rename(images / "roots" / OTHER_BUILD)
        name.unlink()
        name.symlink_to(f"../roots/{OTHER_BUILD}")
        return images


@pytest.fixture
def service():
    with Seaweed() as started:
        yield started


@pytest.fixture
def front(service):
    service.folder.chmod(0o755)
    pair = [service.folder / "tls.crt", service.folder / "tls.key"]
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=s3 -addext subjectAltName=IP:127.0.0.1"
    subprocess.check_call(["openssl", *request.split(), "-out", pair[0], "-keyout", pair[1]])
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*pair)
    with Front(service, tls) as started:
        yield started


@pytest.fixture
def fleet(service, front):
    credentials = service.folder / "credentials"
    credentials.touch(0o600)
    credentials.write_text("[default]\n" + "".join(f"{k}={v}\n" for k, v in service.env.items()))
    setting = service.setting(PREFIX, front.server_port).replace("http:", "https:")
    files = f"&ca={service.folder}/tls.crt&credentials={credentials}"
    with S3Fleet(1, "--store", setting + files) as made:
        made.start_all()
        yield made


def spaces(service):
    """Those that have any piece."""
    return {key.split("/")[3] for key in service.keys(f"{PREFIX}/content") if "/pieces/" in key}


def test_snapshots_outlive_their_node_and_template_and_go_with_their_tenant(
    fleet, service, front, new_tenant, tmp_path
):
    fleet.join("n1")
    tenant = new_tenant(on=fleet)
    archive = Image(shell_layer(), tar(file("motto", "ours\n"))).oci_archive(tmp_path / "mine.tar")
    tenant.ok("template", "import", archive)
    (own_space,) = spaces(service)
    tenant.sh("private", "cat /motto > note", "--template", "mine")
    tenant.sh("plain", "head -c 40M /dev/urandom > big; echo in memory > /dev/shm/note")
    digest = tenant.sh("plain", "sha256sum big")

    front.fault = lambda method, path: "/roots/" in path and method == "PUT" and (507, "Full")
    assert_refused(tenant.cli("snapshot", "create", "never", "--name", "plain"), "is full")
    front.fault = lambda method, path: None
    for name in "private", "plain":
        tenant.ok("snapshot", "create", f"of-{name}", "--name", name)
        tenant.ok("destroy", "--name", name)
    tenant.ok("template", "import", Image(tar(file("x"))).oci_archive(tmp_path / "spare.tar"))
    for name in "mine", "spare":
        tenant.ok("template", "delete", name)
    eventually(lambda: "freed" in fleet.log("n1"), "a sweep to free what is unwanted")

    fleet.kill("n1")
    fleet.join("n2")
    for name in "private", "plain":
        tenant.ok("snapshot", "restore", f"of-{name}", "--as", name)
    assert tenant.sh("private", "cat note /motto") == "ours\nours\n"
    assert tenant.sh("plain", "cat /dev/shm/note; sha256sum big") == f"in memory\n{digest}"
    tenant.ok("snapshot", "create", "again", "--name", "plain")

    fleet.ok("tenant", "delete", tenant.name, "--yes")
    eventually(lambda: own_space not in spaces(service), "the tenant's content to go")
    assert fleet.cli("audit", "verify").returncode == 0
    assert service.secret not in fleet.log("n1") + fleet.log("n2") + fleet.log("scheduler1")
