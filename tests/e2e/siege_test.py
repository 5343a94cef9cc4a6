"""Slow, large and nested requests, to an API server that the kernel holds to a memory cap."""

import gzip
import json

from outside import Client
from siege import MIB, Http2, besieged, doors, envelope, field, half_send


def test_the_server_stays_under_its_cap_and_serves_another_tenant(cluster, new_tenant):
    loud = new_tenant()
    ways = doors(loud)
    with besieged(cluster, new_tenant()) as target, target.siege():
        refuse_each_bad_message(target, ways)
        client = Client(f"http://{target.server.address}", loud.token)
        yaml = {"sandbox": "none", "cmd": "true", "settings": {"policy": "[" * 60000}}
        code, message = client.outcome("Run", **yaml)
        assert code == "INVALID_ARGUMENT" and "32" in message, message

        assert b"make fewer large calls at once" in half_send(target, ways["json"]).answers
        target.check()
        # Without a key that works: bodies that never end, and a large page that is never read.
        path, headers, _ = ways["e2b"]
        for _ in range(20):
            Http2(target, path, headers | {"x-api-key": "e2b_" + "0" * 48}).pour(b" " * 250000)
        for _ in range(20):
            Http2(target, "/console/xterm/xterm.js", {}, "GET").await_answers()


def refuse_each_bad_message(target, ways):
    deep, wide = b"[" * 200000, json.dumps({"argv": [0] * 110000}, separators=",:").encode()
    for name in "json", "stream", "mcp", "e2b":
        path, headers, enveloped = ways[name]
        for body in deep, wide:
            answer = target.post(path, headers, envelope(body) if enveloped else body)[1]
            assert "100000 values or 32 levels" in answer, (name, answer)
        # It answers on the promise, without waiting for the rest.
        promise = {} if enveloped else {"content-length": str(1 << 40)}
        answer = target.post(path, headers | promise, envelope(b"", 4095 * MIB))[1]
        assert "is over" in answer, (name, answer)

    path, headers, _ = ways["proto"]
    assert "100000 values" in target.post(path, headers, field(5, b"") * 200000)[1]
    bomb = gzip.compress(bytes(10 * MIB), 1)
    status, answer = target.post(path, headers | {"content-encoding": "gzip"}, bomb)
    assert status == 501 and "turn compression off" in answer
    assert target.post(path, headers | {"x-filler": "x" * 40000}, b"")[0] == 431
