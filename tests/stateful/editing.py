"""Random edits to a stack. Values come from small sets, so that they often collide."""

import re
from ipaddress import ip_network

SECTIONS = ("segment_ranges", "subnet_pools", "networks", "subnets", "security_groups")
SECTIONS += ("routers", "ports", "servers", "floating_ips")
COUNTABLE = ("ports", "servers", "floating_ips")

# The attributes that refer to each section.
_REFERRING = {
    "networks": ("network", "external_network", "networks"),
    "subnets": ("subnet", "subnets"),
    "subnet_pools": ("subnet_pool",),
    "security_groups": ("security_groups", "remote_group"),
    "ports": ("port",),
    "servers": ("server",),
}
_CIDRS = [f"10.0.{n}.0/{length}" for n in range(5) for length in (28, 28, 29, 24)] + [
    "10.0.0.16/28",
    "10.0.0.0/23",
]
_CIDRS += ["fd00:1::/64", "fd00:2::/64", "fd00:3::/124"]
_PREFIXES = (
    ["10.8.0.0/24"],
    ["10.8.0.0/25"],
    ["10.8.0.0/24", "10.9.0.0/26"],
    ["10.9.0.0/24"],
    ["fd00:8::/62"],
)
_PINS = {
    "networks": ("network_type", "physical_network", "segmentation_id"),
    "subnets": ("cidr",),
    "routers": ("external_fixed_ips",),
    "ports": ("fixed_ips", "mac_address"),
    "floating_ips": ("floating_ip_address",),
}


def first_stack(rng):
    stack = {section: {} for section in SECTIONS} | {"version": "1.1", "stack": "random"}
    stack["site"] = {
        "ipam": rng.choice(["sequential", "sequential", "hashed"]),
        "dhcp_addresses": rng.choice([0, 1, 2]),
    }
    stack["segment_ranges"]["vlans"] = {
        "network_type": "vlan",
        "physical_network": "p",
        "minimum": 10,
        "maximum": 16,
    }
    stack["subnet_pools"]["v4"] = {
        "prefixes": ["10.8.0.0/24"],
        "default_prefixlen": 28,
        "shared": True,
        "is_default": True,
    }
    stack["networks"] = {"public": {"external": True, "is_default": True}, "app": {}}
    stack["subnets"] = {
        "public": {"network": "public", "cidr": "203.0.113.0/28", "enable_dhcp": False},
        "app": {"network": "app", "cidr": "10.0.0.0/28"},
    }
    stack["routers"]["edge"] = {"external_network": "public", "subnets": ["app"]}
    stack["servers"]["web"] = {"image": "a", "flavor": "s", "networks": ["app"]}
    stack["floating_ips"]["www"] = {"network": "public", "server": "web"}
    return stack


def _base(reference):
    return re.sub(r"\[\d+\]$", "", reference)


def _rewrite(value, names, old, new, is_reference=False):
    if isinstance(value, dict):
        return {key: _rewrite(each, names, old, new, key in names) for key, each in value.items()}
    if isinstance(value, list):
        return [_rewrite(each, names, old, new, is_reference) for each in value]
    return (
        new + value[len(old) :] if is_reference and isinstance(value, str) and _base(value) == old else value
    )


class Editor:
    """Each public method is one kind of edit, made to `stack` in place. `shown` is what the ledger holds."""

    def __init__(self, rng, stack, shown):
        self._rng, self._stack, self._shown = rng, stack, shown

    def edit(self):
        size = sum(len(self._stack[section]) for section in SECTIONS)
        weights = {
            "add": 8 if size < 20 else 1,
            "remove": 2,
            "rekey": 2,
            "resize": 2,
            "swap": 3,
            "repin": 3,
            "alter": 6,
            "ignore": 1,
        }
        (name,) = self._rng.choices(list(weights), list(weights.values()))
        try:
            getattr(self, name)()
        except (IndexError, KeyError):  # there is nothing of that sort to edit
            return self.edit()
        return name

    def add(self):
        section = self._rng.choice(SECTIONS + SECTIONS[2:4] + SECTIONS[6:] + ("servers",))
        body, key = self._body(section), self._fresh_key(section)
        self._stack[section][key] = body
        if section == "networks" and self._rng.random() < 0.8:
            self._stack["subnets"][self._fresh_key("subnets")] = self._body("subnets") | {"network": key}

    def remove(self):
        section = self._rng.choice(SECTIONS + SECTIONS[2:])
        self._drop(section, self._key(section))

    def rekey(self):
        section = self._rng.choice(SECTIONS)
        old, new = self._key(section), self._fresh_key(section)
        body = self._stack[section][new] = self._stack[section].pop(old)
        if self._rng.random() < 0.8:
            body["moved_from"] = old
        for other in SECTIONS:
            bodies = self._stack[other].items()
            self._stack[other] = {
                key: _rewrite(each, _REFERRING.get(section, ()), old, new) for key, each in bodies
            }

    def resize(self):
        section = self._rng.choice([*COUNTABLE, "servers", "segment_ranges", "subnet_pools", "subnets"])
        body = self._stack[section][self._key(section)]
        if section == "segment_ranges":
            body[self._rng.choice(["minimum", "maximum"])] += self._rng.randint(-3, 3)
        elif section == "subnet_pools":
            body["prefixes"] = self._rng.choice(_PREFIXES)
        elif section == "subnets" and "cidr" in body:
            block = ip_network(body["cidr"])
            body["cidr"] = str(self._rng.choice([block.supernet(), *block.subnets()]))
        elif section == "subnets":
            body["prefixlen"] = self._rng.randint(26, 29)
        else:
            self._set(body, "count", self._rng.choice([None, 0, 1, 2, 3]))

    def swap(self):
        section = self._rng.choice([*_PINS, "servers", "segment_ranges"])
        keys = [key for key in self._stack[section] if self._address(section, key) in self._shown]
        one = self._rng.choice(keys)
        other = self._rng.choice([key for key in keys if key != one])
        for key, source in ((one, other), (other, one)):
            self._stack[section][key] |= self._pins(section, source)

    def repin(self):
        section = self._rng.choice([*_PINS, "servers"])
        key = self._key(section)
        body, luck = self._stack[section][key], self._rng.random()
        if luck < 0.3:
            body |= self._pins(section, key)
        elif luck < 0.6 and section != "servers":
            for name in _PINS[section] if section != "subnets" or "subnet_pool" in body else ():
                body.pop(name, None)
        else:
            body |= self._new_pin(section, body)

    def alter(self):
        section = self._rng.choice(SECTIONS + SECTIONS[3:] + ("servers",))
        key = self._key(section)
        body, other = self._stack[section][key], self._body(section) | {"description": self._rng.choice("ab")}
        if section == "subnets" and (held := self._shown.get(f"subnet.{key}")):
            block = ip_network(held["cidr"])
            other |= {
                "gateway_ip": str(block[self._rng.choice([1, 2, -2])]),
                "enable_dhcp": self._rng.random() < 0.5,
            }
            other["allocation_pools"] = [
                {"start": str(block[3]), "end": str(block[self._rng.choice([4, -3])])}
            ]
        name = self._rng.choice(sorted({*body, *other}))
        self._set(body, name, other.get(name))

    def ignore(self):
        section = self._rng.choice(SECTIONS)
        body = self._stack[section][self._key(section)]
        names = sorted(body.keys() - {"count", "moved_from", "ignore_changes"})
        if not body.pop("ignore_changes", None):
            body["ignore_changes"] = [self._rng.choice(names)]

    def _key(self, section):
        return self._rng.choice(sorted(self._stack[section]))

    def _fresh_key(self, section):
        return self._rng.choice([key for n in range(1, 12) if (key := f"k{n}") not in self._stack[section]])

    def _instance(self, section):
        key = self._key(section)
        count = self._stack[section][key].get("count")
        return f"{key}[{self._rng.randint(1, count)}]" if count else key

    def _some(self, section, most):
        keys = sorted(self._stack[section])
        return self._rng.sample(keys, min(len(keys), self._rng.randint(0, most)))

    def _maybe(self, chance, **attributes):
        return attributes if self._rng.random() < chance else {}

    @staticmethod
    def _set(body, name, value):
        if value is None:
            body.pop(name, None)
        else:
            body[name] = value

    @staticmethod
    def _address(section, key):
        return f"{section[:-1]}.{key}"

    def _drop(self, section, key):
        """With it goes what refers to it: the attribute, or else the whole resource."""
        self._stack[section].pop(key, None)
        for other in SECTIONS:
            for user, body in list(self._stack[other].items()):
                rewritten = _rewrite(body, _REFERRING.get(section, ()), key, "gone")
                names = [name for name in body if body[name] != rewritten[name]]
                if {"network", "networks", "subnet_pool"} & set(names):
                    self._drop(other, user)
                for name in names:
                    del body[name]

    def _pins(self, section, key):
        held = self._shown[self._address(section, key)]
        if section == "segment_ranges":
            return {name: held[name] for name in ("minimum", "maximum")}
        if section == "servers":
            pinned = [
                {"port": each["port"]}
                if each["port"]
                else {"network": each["network"], "fixed_ip": each["fixed_ips"][0]["ip_address"]}
                for each in held["interfaces"]
            ]
            return {"networks": pinned or "none"}
        names = _PINS[section] + (("network",) if section == "ports" else ())
        return {name: held[name] for name in names if held[name]}

    def _host_on(self, network):
        subnets = [each for address, each in self._shown.items() if address.startswith("subnet.")]
        block = ip_network(self._rng.choice([each["cidr"] for each in subnets if each["network"] == network]))
        return str(block[self._rng.randint(2, 6)])

    def _new_pin(self, section, body):
        match section:
            case "networks":
                return {
                    "network_type": "vlan",
                    "physical_network": "p",
                    "segmentation_id": self._rng.randint(9, 18),
                }
            case "subnets":
                return {
                    "cidr": f"10.8.0.{16 * self._rng.randrange(6)}/28"
                    if "subnet_pool" in body
                    else self._rng.choice(_CIDRS)
                }
            case "routers":
                return {"external_fixed_ips": [{"ip_address": self._host_on(body["external_network"])}]}
            case "ports":
                return {"fixed_ips": [{"ip_address": self._host_on(body["network"])}]}
            case "floating_ips":
                return {"floating_ip_address": self._host_on(body["network"])}
        network = self._key("networks")
        return {"networks": [{"network": network, "fixed_ip": self._host_on(network)}]}

    def _external(self):
        return self._rng.choice(
            sorted(key for key, body in self._stack["networks"].items() if body.get("external"))
        )

    def _interface(self):
        name = self._rng.choice(["network"] * 4 + ["subnet"] + ["port"] * bool(self._stack["ports"]))
        return {name: self._instance(f"{name}s")}

    def _body(self, section):
        rng, groups = self._rng, self._some("security_groups", 2)
        match section:
            case "segment_ranges":
                first = rng.choice([1, 10, 17, 22])
                place = rng.choice(
                    [{"network_type": "vlan", "physical_network": "p"}, {"network_type": "vxlan"}]
                )
                return (
                    place
                    | {"minimum": first, "maximum": first + rng.randint(0, 5)}
                    | self._maybe(0.2, project="default")
                )
            case "subnet_pools":
                prefixes = rng.choice(_PREFIXES)
                length = 64 if ":" in prefixes[0] else 28
                return {"prefixes": prefixes, "default_prefixlen": length} | self._maybe(
                    0.4, shared=True, is_default=True
                )
            case "networks":
                return (
                    self._maybe(0.15, external=True)
                    | self._maybe(0.1, shared=True)
                    | self._maybe(0.2, mtu=1400)
                )
            case "subnets":
                source = (
                    {"cidr": rng.choice(_CIDRS)}
                    if rng.random() < 0.6
                    else {"subnet_pool": self._key("subnet_pools")}
                )
                modes = (
                    {"ipv6_address_mode": "slaac", "ipv6_ra_mode": "slaac"} if "::/64" in str(source) else {}
                )
                types = self._maybe(0.15, service_types=[rng.choice(["compute:nova", "network:floatingip"])])
                return {"network": self._key("networks")} | source | self._maybe(0.5, **modes) | types
            case "security_groups":
                return {
                    "rules": [{"remote_group": each} for each in groups]
                    + [{"protocol": rng.choice(["tcp", "udp"])}]
                }
            case "routers":
                return {"subnets": self._some("subnets", 3)} | self._maybe(
                    0.8, external_network=self._external()
                )
            case "ports":
                subnet = self._key("subnets")
                body = {"network": self._stack["subnets"][subnet]["network"]} | self._maybe(
                    0.3, fixed_ips=[{"subnet": subnet}]
                )
                return body | self._maybe(0.5 * bool(groups), security_groups=groups)
            case "servers":
                body = {"image": rng.choice("ab"), "flavor": rng.choice("sl")}
                body["networks"] = [
                    self._interface() for _ in range(rng.choice([0, 1, 1, 1, 2, 2, 3]))
                ] or "none"
                body |= self._maybe(0.5 * bool(groups), security_groups=groups)
                return body | self._maybe(
                    0.2, networks="auto", project=rng.choice("xy"), security_groups=["default"]
                )
        kind = rng.choice(["server", "server", "port"])
        return {"network": self._external()} | self._maybe(0.8, **{kind: self._instance(f"{kind}s")})
