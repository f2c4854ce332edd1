"""Small edits that leave a file nearly right, which is where readers break."""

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
