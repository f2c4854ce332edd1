"""Rules that hold whatever the snapshots say."""


def test_no_floating_ip_on_a_database_server(app):
    databases = {key for key, server in app.resources("server").items() if "database" in server["tags"]}
    exposed = {floating_ip["server"] for floating_ip in app.resources("floating_ip").values()}
    assert databases
    assert not databases & exposed


def test_only_https_is_open_to_the_world(app):
    for key, group in app.resources("security_group").items():
        for rule in group["rules"]:
            is_open = not rule["remote_group"] and rule["remote_ip_prefix"] in (None, "0.0.0.0/0", "::/0")
            if rule["direction"] == "ingress" and is_open:
                assert (rule["port_range_min"], rule["port_range_max"]) == (443, 443), key


def test_no_warnings(app):
    assert app.warnings == []
