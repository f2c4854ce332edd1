"""Small edits that leave a file nearly right, which is where readers break."""

import copy
import json
import random
import re

# fmt: off
PIECES = [piece.encode() for piece in (
    "", "null", "~", "true", "no", "0", "-1", "1.10", "0100", "1.0", "9" * 30, "100-199", "[]", "{}",
    "[[]]", "[a, b]", "[null]", "{a: b}", "{a: null}", '{"a": [1]}', '""', '"web[1]"', '"web[9]"', "web",
    "app", "auto", "none", "default", "count", "existing", "site", "rules", "::", "::1", "fd00::", '"::/0"',
    "10.0.0.1", "010.0.0.1", "10.0.0.9/8", "10.0.0.0/255.0.0.0", "${var.size}", '"${var.dns}"',
    '"${var.labels}"', "${var.", "$${var.x}", "{{ x }}", "&a ", "*a", "*server", "<<", "!!str ", "!!null ",
    "!x ", "? ", "- ", ": ", "|", "#", "\t", "\n", "\r", "\n---\n", '"\\0"', '"a\\n"', "\xa0",
    "\u201cx\u201d", "e\u0301", "\u2028", "\x1b", "\ufeff", "/dev/zero", "ml2_conf.ini", "[ml2]", "a:1:2",
    "*", ",", "=",
)]
JSON_VALUES = [
    None, True, False, 0, 1, -1, 4095, 2**63, 10**30, 1.5, "", "x", "default", "web[1]", "web[0]",
    "network.app", "server", "delete", "vlan", "10.0.0.2", "10.0.0.0/8", "10.0.0.1/31", "::", "::/0",
    "a\x1b[2J\n", "\0", "\ud800", "x" * 300, [], [None], [[]], ["x"], {}, {"x": "y"}, [{}],
]
# fmt: on
_WORD = re.compile(rb'"[^"\n]*"|[\w./$-]+')
_VALUE = re.compile(rb"(?<=[:=] )[^\n]+?(?=,?\n)|\[[^\[\]]*\]|\{[^{}]*\}")


def mutated(data: bytes, chance: random.Random) -> bytes:
    for _ in range(chance.choice((1, 1, 2, 4))):
        data = chance.choice((_replace, _replace, _replace, _move_line, _splice))(data, chance)
    return data


def _replace(data: bytes, chance: random.Random) -> bytes:
    matches = list(chance.choice((_WORD, _VALUE)).finditer(data))
    if not matches:
        return _splice(data, chance)
    match = chance.choice(matches)
    piece = chance.choice(PIECES) if chance.random() < 0.7 else chance.choice(matches)[0]
    return data[: match.start()] + piece + data[match.end() :]


def _move_line(data: bytes, chance: random.Random) -> bytes:
    lines = data.split(b"\n")
    position = chance.randrange(len(lines))
    line = lines.pop(position) if chance.random() < 0.6 else lines[position]
    if chance.random() < 0.6:
        lines.insert(chance.randint(0, len(lines)), line)
    return b"\n".join(lines)


def _splice(data: bytes, chance: random.Random) -> bytes:
    position = chance.randint(0, len(data))
    piece = chance.choice((*PIECES, chance.randbytes(1)))
    return data[:position] + piece + data[position + chance.choice((0, 0, 1, 10)) :]


def mutated_json(data: bytes, chance: random.Random) -> bytes:
    """Still JSON, so that it gets past the parser: a value is changed, removed, repeated or swapped."""
    holder = [json.loads(data)]
    for _ in range(chance.choice((1, 1, 1, 2, 3))):
        places = list(_places(holder))
        parent, key = chance.choice(places)
        # What stands under the same key elsewhere is the likeliest to look right.
        alike = [other[at] for other, at in places if at == key]
        roll = chance.random()
        if roll < 0.15 and parent is not holder:
            del parent[key]
        elif roll < 0.25 and isinstance(parent, list):
            parent.append(copy.deepcopy(parent[key]))
        else:
            parent[key] = copy.deepcopy(chance.choice(alike if roll < 0.6 else JSON_VALUES))
    return json.dumps(holder[0], indent=1).encode()


def _places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from _places(value[key])
