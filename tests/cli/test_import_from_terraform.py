"""States that can't be read. They are refused before any cloud is asked."""

import json

import pytest

from topoplan.planner.config.tfstate import read_state


def state(**resource):
    instance = {"index_key": "a", "attributes": {"id": "1", "admin_pass": "hunter2"}}
    usual = {
        "mode": "managed",
        "type": "openstack_compute_instance_v2",
        "name": "web",
        "instances": [instance],
    }
    return json.dumps({"version": 4, "resources": [usual | resource]})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (" \n", "it is empty"),
        (state()[:-9], "it is not JSON"),
        ("[" * 100_000, "nested too deep"),
        ("[]", "no JSON object"),
        ("{}", "no `version`"),
        ('{"version": 3, "modules": []}', "it has format 3"),
        ('{"version": 3, "backend": {}}', "only names the backend"),
        ('{"format_version": "1.0", "values": {}}', "terraform show -json"),
        ('{"encrypted_data": "aGk=", "encryption_version": "v0"}', "encrypted"),
        (state(name='x }\nresource "a" "b" {'), "`name`"),
        (state(module="module.a\n"), "`module`"),
        (state(mode=None), "`mode`"),
        (state(instances=[3]), "`instances`"),
        (state(instances=[{"index_key": []}]), "`index_key`"),
        (state(instances=[{"attributes": ["hunter2"]}]), "`attributes`"),
    ],
    ids=lambda each: each[:20],
)
def test_it_says_what_is_wrong_and_quotes_nothing(cli, tmp_path, text, cause):
    (tmp_path / "state").write_text(text)
    result = cli("import", "--stack", "shop", "--from-tfstate", tmp_path / "state", "--format", "json")
    (found,) = result.json["diagnostics"]
    assert (result.exit_code, found["code"]) == (1, "bad-tfstate")
    assert cause in found["message"]
    assert "hunter2" not in result.stdout + result.stderr


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_addresses_are_read_from_what_a_shell_redirects(tmp_path, encoding):
    (tmp_path / "state").write_text(state(module='module.eu["a.b]"].module.team[0]'), encoding)
    (found,) = read_state(str(tmp_path / "state"))
    assert found.address == 'module.eu["a.b]"].module.team[0].openstack_compute_instance_v2.web["a"]'
    assert found.block == "module.eu.module.team.openstack_compute_instance_v2.web"
    assert found.path == ["eu", "a.b]", "team", "0", "web"]
