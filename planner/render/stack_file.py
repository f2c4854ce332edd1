"""A stack as YAML that a person would have written."""

from io import StringIO

import yaml

from topoplan.planner.model.resources import Values

_BLOCK_LEVELS = 3  # the file, a section and a resource; what is deeper fits on one line


class _Dumper(yaml.SafeDumper):
    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def _level_of(key: object, outer: int) -> int:
    """A resource's `overrides` are laid out like a section."""
    return 1 if (key, outer) == ("overrides", _BLOCK_LEVELS - 1) else outer + 1


def _node(dumper: _Dumper, value: object, level: int) -> yaml.Node:
    if isinstance(value, dict):
        pairs = [
            (dumper.represent_data(key), _node(dumper, item, _level_of(key, level)))
            for key, item in value.items()
        ]
        return yaml.MappingNode("tag:yaml.org,2002:map", pairs, flow_style=level >= _BLOCK_LEVELS)
    if isinstance(value, list):
        is_long = len(value) > 1 and any(isinstance(item, dict) for item in value)
        items = [_node(dumper, item, level + 1) for item in value]
        return yaml.SequenceNode("tag:yaml.org,2002:seq", items, flow_style=not is_long)
    if isinstance(value, str):  # the cloud's text is never a reference to a variable
        text = value.replace("${var.", "$${var.")
        is_plain = text.isprintable() and not text.endswith(":")
        return dumper.represent_scalar("tag:yaml.org,2002:str", text, None if is_plain else '"')
    return dumper.represent_data(value)


def stack_file(document: Values) -> str:
    """The header, then each section after an empty line."""
    header = {key: value for key, value in document.items() if key == "provider" or isinstance(value, str)}
    parts = [header, *({key: value} for key, value in document.items() if key not in header)]
    return "\n".join(
        yaml.serialize(_node(_Dumper(StringIO()), part, 0), Dumper=_Dumper, allow_unicode=True, width=1 << 20)
        for part in parts
    )
