"""`ignore_changes`: the file is read as if it said what the resource already has."""

from topoplan.planner.engine.draft import Wanted

# Left out, these stay as they are held anyway.
_KEPT = frozenset(
    {
        "network_type",
        "physical_network",
        "segmentation_id",
        "cidr",
        "prefixlen",
        "ip_version",
        "mac_address",
        "subnet",
        "floating_ip_address",
        "fixed_ip_address",
    }
)
_USER_DATA = ("user_data", "user_data_file", "user_data_base64")


def ignore_changes(wanted: Wanted, names: tuple[str, ...]) -> None:
    if wanted.before is None or wanted.held is None:
        return
    now, spec, held = wanted.before.values, dict(wanted.spec), dict(wanted.held)
    for name in names:
        if name in _USER_DATA:
            spec = {key: value for key, value in spec.items() if key not in _USER_DATA}
            spec["user_data_digest"] = now["user_data"]
        elif name == "networks":
            held["interfaces"] = now["interfaces"]
            spec[name] = [
                {"port": i["port"]} if i["port"] else {"network": i["network"]} for i in now["interfaces"]
            ]
        elif name in now and not (name == "router" and now[name] is None):
            held[name] = now[name]
            left_out = name.endswith("fixed_ips") or (name in _KEPT and name not in spec)
            if left_out or (now[name] is None and name != "gateway_ip"):
                spec.pop(name, None)
            else:
                spec[name] = now[name]
    wanted.spec, wanted.held = spec, held
