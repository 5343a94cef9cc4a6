"""Container images made by hand, as archives and in Debian's docker-registry on loopback."""

import base64
import gzip
import hashlib
import http.client
import io
import json
import shlex
import shutil
import socket
import subprocess
import tarfile
import tempfile
from functools import cache
from pathlib import Path
from urllib.parse import urlsplit

from harness import IMAGES, PATIENCE, eventually

OCI = "application/vnd.oci.image"
BUSYBOX = Path(shutil.which("busybox"))
USER, PASSWORD = "puller", "open sesame"
# docker-registry takes only bcrypt.
PASSWORD_HASH = "$2b$04$abcdefghijklmnopqrstuu/LVz6MZlItEy42I2juLihZ66HnQx/cy"


def entry(name, kind, data=b"", xattrs=None, **fields):
    """A member of a layer. The fields are TarInfo's, such as mode, uid and mtime."""
    info = tarfile.TarInfo(name)
    data = data.encode() if isinstance(data, str) else data
    info.type, info.size = kind, len(data)
    info.pax_headers = {
        f"SCHILY.xattr.{key}": value.decode(errors="surrogateescape")
        for key, value in (xattrs or {}).items()
    }
    for field, value in fields.items():
        setattr(info, field, value)
    return info, data


def file(name, data=b"", mode=0o644, **fields):
    return entry(name, tarfile.REGTYPE, data, mode=mode, **fields)


def folder(name, mode=0o755, **fields):
    return entry(name, tarfile.DIRTYPE, mode=mode, **fields)


def symlink(name, target):
    return entry(name, tarfile.SYMTYPE, linkname=target)


def hardlink(name, target):
    return entry(name, tarfile.LNKTYPE, linkname=target)


def tar(*entries):
    """The bytes of a layer, or of an archive."""
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=tarfile.PAX_FORMAT) as archive:
        for info, data in entries:
            archive.addfile(info, io.BytesIO(data))
    return out.getvalue()


@cache
def shell_layer():
    """As in Alpine: busybox, a link for each of its programs, and the users root and app."""
    programs = subprocess.check_output([BUSYBOX, "--list"], text=True).split()
    return tar(
        file("bin/busybox", BUSYBOX.read_bytes(), 0o755),
        *(symlink(f"bin/{name}", "/bin/busybox") for name in programs if name != "busybox"),
        file("etc/passwd", "root:x:0:0::/root:/bin/sh\napp:x:1234:1234::/home/app:/bin/sh\n"),
        file("etc/group", "root:x:0:\napp:x:1234:\n"),
        folder("home/app", uid=1234, gid=1234),
    )


def debian_layer():
    """The files of the base template."""
    with tempfile.TemporaryDirectory(dir="/var/tmp") as scratch:
        image = IMAGES / "templates/base/root.erofs"
        mounted = f"mount -o loop,ro {shlex.quote(str(image))} {scratch} && tar -C {scratch} -c ."
        return subprocess.check_output(["unshare", "--mount", "sh", "-c", mounted])


def digest_of(data):
    return "sha256:" + hashlib.sha256(data).hexdigest()


@cache
def compress(data, how):
    if how == "zstd":
        return subprocess.run(["zstd"], input=data, capture_output=True, check=True).stdout
    return gzip.compress(data, 1, mtime=0) if how == "gzip" else data


class Document:
    """A manifest or an index, with `blobs` and `manifests`: all that it names, by digest."""

    def __init__(self):
        self.blobs = {}
        self.manifests = {}

    def finish(self, kind, **fields):
        self.type = f"{OCI}.{kind}.v1+json"
        self.body = json.dumps({"schemaVersion": 2, "mediaType": self.type, **fields}).encode()
        self.digest = digest_of(self.body)
        self.descriptor = {"mediaType": self.type, "digest": self.digest, "size": len(self.body)}

    def oci_archive(self, path):
        members = self.blobs | {key: each.body for key, each in self.manifests.items()}
        members[self.digest] = self.body
        top = {"schemaVersion": 2, "manifests": [self.descriptor]}
        path.write_bytes(
            tar(
                file("oci-layout", '{"imageLayoutVersion":"1.0.0"}'),
                file("index.json", json.dumps(top)),
                *(file("blobs/" + key.replace(":", "/"), data) for key, data in members.items()),
            )
        )
        return path


class Image(Document):
    """Image(shell_layer(), tar(...), Env=["A=b"], User="app", WorkingDir="/app")"""

    def __init__(self, *layers, compression="gzip", architecture="amd64", diff_ids=None, **config):
        super().__init__()
        self.layers = layers
        self.platform = {"os": "linux", "architecture": architecture}
        rootfs = {"type": "layers", "diff_ids": diff_ids or list(map(digest_of, layers))}
        self.config = json.dumps({**self.platform, "config": config, "rootfs": rootfs}).encode()
        layer_type = f"{OCI}.layer.v1.tar" + (f"+{compression}" if compression else "")
        self.finish(
            "manifest",
            config=self.add(self.config, f"{OCI}.config.v1+json"),
            layers=[self.add(compress(layer, compression), layer_type) for layer in layers],
        )

    def add(self, data, media_type):
        self.blobs[digest_of(data)] = data
        return {"mediaType": media_type, "digest": digest_of(data), "size": len(data)}

    def docker_archive(self, path, tags=()):
        """As `docker save` used to write it, with a link for a layer that comes again."""
        names = [f"{number}/layer.tar" for number in range(len(self.layers))]
        members = [
            file(name, layer) if first == name else symlink(name, f"../{first}")
            for name, layer in zip(names, self.layers)
            for first in [names[self.layers.index(layer)]]
        ]
        listing = [{"Config": "config.json", "RepoTags": list(tags), "Layers": names}]
        members += [file("config.json", self.config), file("manifest.json", json.dumps(listing))]
        path.write_bytes(tar(*members))
        return path


class Index(Document):
    """One name for images of several platforms."""

    def __init__(self, *images):
        super().__init__()
        for image in images:
            self.blobs |= image.blobs
            self.manifests[image.digest] = image
        listed = [image.descriptor | {"platform": image.platform} for image in images]
        self.finish("index", manifests=listed)


class Registry:
    """`with Registry() as registry`. With `login` it wants USER and PASSWORD.

    With `tls`, a certificate's file and its key's, push() does not work.
    """

    def __init__(self, login=False, tls=None):
        self.folder = Path(tempfile.mkdtemp(prefix="paddock-registry-", dir="/var/tmp"))
        with socket.create_server(("127.0.0.1", 0)) as probe:
            self.port = probe.getsockname()[1]
        self.host = f"127.0.0.1:{self.port}"
        config = {
            "version": "0.1",
            "log": {"level": "error"},
            "storage": {"filesystem": {"rootdirectory": str(self.folder)}},
            "http": {"addr": self.host},
        }
        if tls:
            config["http"]["tls"] = dict(zip(("certificate", "key"), map(str, tls)))
        if login:
            (self.folder / "users").write_text(f"{USER}:{PASSWORD_HASH}\n")
            config["auth"] = {"htpasswd": {"realm": "test", "path": str(self.folder / "users")}}
        (self.folder / "config").write_text(json.dumps(config))
        with open(self.folder / "log", "wb") as log:
            command = ["docker-registry", "serve", self.folder / "config"]
            self.process = subprocess.Popen(command, stdout=log, stderr=log)

    def __enter__(self):
        eventually(self.is_up, "the registry to listen")
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        shutil.rmtree(self.folder)

    def is_up(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def call(self, method, path, body=None, media_type="application/octet-stream"):
        login = base64.b64encode(f"{USER}:{PASSWORD}".encode()).decode()
        headers = {"Content-Type": media_type, "Authorization": f"Basic {login}"}
        connection = http.client.HTTPConnection(self.host, timeout=PATIENCE)
        try:
            connection.request(method, path, body, headers)
            response = connection.getresponse()
            assert response.status < 300 or method == "HEAD", response.read()
            return response
        finally:
            connection.close()

    def push(self, name, document):
        """`name` is REPOSITORY:TAG. Returns the reference to pull it by."""
        repository, tag = name.split(":")
        base = f"/v2/{repository}"
        for digest, data in document.blobs.items():
            if self.call("HEAD", f"{base}/blobs/{digest}").status != 200:
                upload = urlsplit(self.call("POST", f"{base}/blobs/uploads/").headers["Location"])
                self.call("PUT", f"{upload.path}?{upload.query}&digest={digest}", data)
        for version, each in (document.manifests | {tag: document}).items():
            self.call("PUT", f"{base}/manifests/{version}", each.body, each.type)
        return f"{self.host}/{name}"

    def pulls(self, part=""):
        """The paths with that in them that Paddock has fetched, from the access log."""
        lines = (line.split() for line in (self.folder / "log").read_text().splitlines())
        ours = (words for words in lines if words and words[-1].startswith('"paddock/'))
        return [words[6] for words in ours if words[8] == "200" and part in words[6]]
