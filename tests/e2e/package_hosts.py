"""Handlers that serve real pip and npm one tiny package of any name."""

import base64
import hashlib
import io
import json
import tarfile
import zipfile

from internet import Page


def wheel(name):
    info = f"{name}-1.0.dist-info"
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(f"{name}.py", f"print('{name} is installed')\n")
        archive.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\n")
        archive.writestr(f"{info}/RECORD", "")
    return packed.getvalue()


class Index(Page):
    """A Python package index at /simple/. It lacks only `absent`."""

    files_at = ""

    def do_GET(self):
        _, kind, name = self.path.rstrip("/").split("/")
        if kind == "files":
            self.reply(wheel(name.split("-")[0]))
        elif name == "absent":
            self.reply(b"", 404)
        else:
            file = f"{name}-1.0-py3-none-any.whl"
            link = f'<!DOCTYPE html><a href="{self.files_at}/files/{file}">{file}</a>'
            self.reply(link.encode(), Content_Type="text/html")


def npm_archive(name):
    files = {
        "package.json": json.dumps({"name": name, "version": "1.0.0", "bin": "index.js"}),
        "index.js": f"#!/usr/bin/env node\nconsole.log('{name} is installed')\n",
    }
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        for path, text in files.items():
            member = tarfile.TarInfo(f"package/{path}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    return packed.getvalue()


class NpmRegistry(Page):
    def do_GET(self):
        name = self.path.rsplit("/", 1)[1].removesuffix(".tgz")
        archive = npm_archive(name)
        if self.path.endswith(".tgz"):
            return self.reply(archive)
        dist = {
            "tarball": f"https://{self.headers['Host']}/{name}/-/{name}.tgz",
            "integrity": "sha512-" + base64.b64encode(hashlib.sha512(archive).digest()).decode(),
        }
        versions = {"1.0.0": {"name": name, "version": "1.0.0", "bin": "index.js", "dist": dist}}
        listing = {"name": name, "dist-tags": {"latest": "1.0.0"}, "versions": versions}
        self.reply(json.dumps(listing).encode(), Content_Type="application/json")
