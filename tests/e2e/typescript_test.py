"""The TypeScript SDK, installed from its tarball. The checks are the programs in typescript/."""

import json
import random

from google.protobuf.descriptor import FieldDescriptor as Field

from api_tls_test import public_certificate
from harness import ROOT
from javascript import run_node
from outside import ApiServer, public_methods

SAMPLES = {
    Field.TYPE_STRING: ["", "a", "é€😀" * 20],
    Field.TYPE_BYTES: [b"", bytes(range(256))],
    Field.TYPE_BOOL: [False, True],
    Field.TYPE_DOUBLE: [0, -0.1, 1e300],
    Field.TYPE_INT32: [0, -1, 2**31 - 1],
    Field.TYPE_UINT32: [0, 128, 2**32 - 1],
    Field.TYPE_INT64: [0, -2**63, 2**63 - 1],
    Field.TYPE_UINT64: [0, 2**53 - 1],
    Field.TYPE_FIXED64: [0, 2**64 - 1],
}


def test_sandboxes(node_project, tenant):
    run_node(node_project, "sandboxes.js", tenant)


def test_agents(node_project, tenant):
    run_node(node_project, "agents.js", tenant)


def test_faults(node_project, cluster, tenant, new_tenant, tmp_path):
    slow = new_tenant("--quota-rate", "10")
    files = public_certificate(tmp_path)
    user = tenant.using(XDG_CONFIG_HOME=str(tmp_path), SLOW_TOKEN=slow.env["PADDOCK_TOKEN"])
    user = user.using(DOWNLOADS=str(ROOT / "tests/e2e/downloads.json"))
    with ApiServer(cluster, tls_certificate=files.chain, tls_key=files.key) as server:
        url = f"https://{server.address}"
        key = user.env["PADDOCK_TOKEN"].encode()
        user.ok("login", url, "--name", "saved", "--ca", files.ca, input=key)
        run_node(node_project, "faults.js", user.using(TLS_URL=url, TLS_CA=str(files.ca)))


def fill(message, pick, depth=3):
    if message.DESCRIPTOR.name == "Timestamp":
        message.FromMilliseconds(pick([0, -1, 1_800_000_000_999]))
        return message
    for field in message.DESCRIPTOR.fields:
        value = getattr(message, field.name)
        repeated = field.label == Field.LABEL_REPEATED
        if field.message_type and field.message_type.GetOptions().map_entry:
            value.update({"": "é", "__proto__": ""})
        elif field.message_type:
            if depth and pick([True, True, False]):
                fill(value.add() if repeated else value, pick, depth - 1)
        else:
            samples = SAMPLES.get(field.type) or [word.number for word in field.enum_type.values]
            if repeated:
                value.extend(samples)
            elif pick([True, True, False]):
                setattr(message, field.name, pick(samples))
    return message


def test_every_message_survives_the_codec(node_project):
    pick = random.Random(1).choice
    types = [kind for it in public_methods().values() for kind in (it.request, it.reply)]
    messages = [fill(kind(), pick) for kind in types * 2]
    sent = [[each.DESCRIPTOR.name, each.SerializeToString().hex()] for each in messages]
    back = json.loads(run_node(node_project, "codec.js", input=json.dumps(sent)))
    for message, encoded in zip(messages, back, strict=True):
        assert type(message).FromString(bytes.fromhex(encoded)) == message
