"""The modules against the provider's real schema, with its calls mocked. tests/long boots them."""

import json
import subprocess

import pytest
from harness import ROOT
from tofu import Tofu


@pytest.fixture(scope="module")
def tofu(tmp_path_factory):
    return Tofu(tmp_path_factory.mktemp("tofu") / "terraform")


def test_all_is_formatted(tofu):
    assert tofu(".", "fmt", "-check", "-diff", "-recursive") == ""


def test_it_is_valid(tofu):
    # As one configuration, since loading the provider's schema is most of the cost.
    calls = {
        "small": {"source": "./examples/small", "certificate_arn": "${var.text}"},
        "production": {"source": "./examples/production", "host": "${var.text}",
                       "zone_id": "${var.text}", "client_cidrs": ["${var.text}"]},
        "existing": {"source": "./modules/existing", "machines": {}},
    }
    calls = {name: call | {"packages": "${var.text}"} for name, call in calls.items()}
    whole = {"variable": {"text": {"type": "string"}}, "module": calls}
    (tofu.folder / "main.tf.json").write_text(json.dumps(whole))
    tofu(".", "get")
    said = json.loads(tofu(".", "validate", "-json"))
    assert said["valid"]
    assert [one for one in said["diagnostics"] if "overrides" not in one["summary"]] == []


def test_the_aws_module_keeps_its_promises(tofu, tmp_path):
    for name in ("paddock", "paddock-control", "paddock-node"):
        (tmp_path / f"{name}_1_amd64.deb").write_text(name)
    tofu("modules/aws", "get")
    assert "3 passed, 0 failed" in tofu("modules/aws", "test", f"-var=packages={tmp_path}")


def test_a_setting_replaces_its_key_however_that_was_written(tmp_path):
    config = tmp_path / "node.conf"
    config.write_text("[node]\n Pool_Min = 2\n# pool_min=3\npool_minimum=4\n")
    settings = ["pool_min=1", "labels=a=b/c \\n", "pool_min=0"]
    subprocess.run([ROOT / "terraform/modules/shared/set-keys", config, *settings], check=True)
    assert config.read_text() == (
        "[node]\n# pool_min=3\npool_minimum=4\nlabels=a=b/c \\n\npool_min=0\n")


PLATFORM = """
curl() { printf 'paddock_scheduler_%s\\n' 'leader 1' "wanted_nodes $WANTED" "restore_held $HELD"; }
paddock() { [[ $2 != list ]] || echo 'old ready'; [[ $2 != "$FAILS" ]] && echo "$2" >>/run/did; }
paddock-backup() { [[ $FAILS != disks ]] || echo a-backup; }
systemctl() { false; }
systemd-run() { bash "${@:5}" || true; }
leaving() { echo old; }
secret_put() { [[ $FAILS != put ]] && echo put >>/run/did; }
scale_to() { [[ $FAILS != scale ]] && echo "scale:$1" >>/run/did; }
hold() { echo hold >>/run/did; }
release() { echo release >>/run/did; }
"""
TEND = """
mount -t tmpfs etc /etc; mount -t tmpfs run /run; mkdir /etc/paddock /etc/paddock-fleet
echo key >/etc/paddock/fleet.key
echo address=127.0.0.1 >/etc/paddock-fleet/facts; echo "$1" >/etc/paddock-fleet/platform
touch /run/did
bash "$0" tend || echo failed
cat /run/did
"""


@pytest.mark.parametrize("wanted, fails, expected", [
    (2, "", "token put hold list drain remove release scale:2"),
    (0, "", "token put hold list drain remove release"),
    (0, "disks", "failed"),
    (2, "etcd", "token put hold list drain remove release"),
    (2, "drain", "token put hold list scale:2"),
    (2, "put", "failed token hold list drain remove release scale:2"),
    (2, "scale", "failed token put hold list drain remove release"),
])
def test_only_drained_nodes_are_ended_and_a_failure_stops_no_other_job(wanted, fails, expected):
    script = ROOT / "terraform/modules/cloud-init/files/paddock-fleet"
    did = subprocess.check_output(
        ["unshare", "--mount", "--net", "sh", "-ec", TEND, script, PLATFORM], text=True,
        env={"PATH": "/usr/bin", "WANTED": str(wanted), "FAILS": fails,
             "HELD": str(int(fails == "etcd"))},
    )
    assert sorted(did.split()) == sorted(expected.split())
