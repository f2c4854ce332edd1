"""A file that is not the YAML its author meant: the message names the cause and the line."""

import pytest

from tests.config.stacks import LINE, server, subnet


@pytest.mark.parametrize(
    ("line", "code", "cause"),
    [
        ("\tenable_dhcp: no", "tab-indentation", "tab"),
        ("name: \u201capp\u201d", "pasted-character", "smart quotes"),
        ("tags: [\u2018a\u2019, b]", "pasted-character", "smart quotes"),
        ("name: \u201ca: b\u201d", "pasted-character", "smart quotes"),
        ("name:\xa0app", "pasted-character", "no-break space"),
        ("name: app\xa0", "pasted-character", "no-break space"),
        ("\xa0\xa0name: app", "pasted-character", "no-break space"),
        ("tags: [a,\xa0b]", "pasted-character", "no-break space"),
        ("name: phys\u200bnet", "pasted-character", "zero width space"),
        ("name\uff1aapp", "pasted-character", "fullwidth colon"),
        ("\u2013 app", "pasted-character", "en dash"),
        ("dns_nameservers: [::1]", "needs-quotes", '"::1"'),
        ("host_routes: [{destination: ::/0, nexthop: fd00::1}]", "needs-quotes", '"::/0"'),
        ("gateway_ip: 2001:db8::", "needs-quotes", '"2001:db8::"'),
        ("gateway_ip: ::", "needs-quotes", '"::"'),
        ("tags: [${var.x}]", "needs-quotes", '"${var.x}"'),
        ("host_routes: [{destination: 10.${var.x}.0.0/16}]", "needs-quotes", '"10.${var.x}.0.0/16"'),
        ("tags: [web[1]]", "needs-quotes", '"web[1]"'),
        ("name: {{ name }}", "unrendered-template", "{{ name }}"),
        ("{% if dhcp %}", "unrendered-template", "{% if dhcp %}"),
        ("prefixlen: <%= length %>", "unrendered-template", "<%= length %>"),
        ("name: a: b", "invalid-yaml", "quote a value"),
        ("name: @home", "invalid-yaml", "starts with a sign"),
        ('name: "C:\\Users"', "invalid-yaml", "backslash"),
        ('name: "\\ud83d\\ude00"', "invalid-yaml", "the character itself"),
        ("? [a]\n    : b", "invalid-yaml", "key must be text"),
        ("name: *app", "unknown-anchor", "`*app`"),
        ("tags: &loop [*loop]", "unknown-anchor", "cannot hold itself"),
        ("name: a\x1b[2J", "control-character", "U+001B"),
        ("# hidden\u2028    name: app", "control-character", "U+2028"),
        ('name: "a\\0"', "control-character", "NUL"),
        ("cidr: 10.1.0.0/24", "duplicate-key", "line 7"),
    ],
)
def test_the_cause_is_named_at_its_line(read, line, code, cause):
    read(subnet(line)).says(code, LINE, cause)


@pytest.mark.parametrize(
    ("text", "code", "line", "cause"),
    [
        ("networks:\n<<<<<<< HEAD\n  a:\n=======\n  b:\n>>>>>>> b\n", "merge-conflict", 2, "<<<<<<<"),
        ("networks:\n  a: {}\n=======\n  b: {}\n", "merge-conflict", 3, "======="),
        ("x-text: |\n  a\n>>>>>>> b\n", "merge-conflict", 3, ">>>>>>>"),
        ("networks:\n  a: {}\n```\n", "invalid-yaml", 3, "code fence"),
        ("networks:\n  a: {}\n b: {}\n", "invalid-yaml", 3, "indented"),
        ("networks:\n  a: {mtu: 1\n", "invalid-yaml", 2, "close every"),
        ("networks:\n  a:\n    mtu:1400\n    name: b\n", "invalid-yaml", 3, "a colon and a space"),
        ("networks:\n  - a\n", "wrong-type", 1, "no dash"),
        ("just some words\n", "wrong-type", 1, "must be a mapping"),
        ("networks:\n  a: {<<: 3}\n", "invalid-yaml", 2, "takes mappings"),
        ("x-a: &a {}\nnetworks:\n  <<: *a\n  <<: *a\n", "duplicate-key", 4, "[*a, *b]"),
    ],
)
def test_a_broken_layout_is_explained(read, text, code, line, cause):
    read(text).says(code, line, cause)


def test_tabs_are_fine_where_they_indent_nothing(read):
    assert read("networks:\n\t# a comment\n\t\n  a:\t{mtu:\t1400}\n").specs == {"network.a": {"mtu": 1400}}
    assert list(read('{\n\t"networks": {\n\t\t"a": {}\n\t}\n}').specs) == ["network.a"]


def test_a_block_of_text_is_left_as_it_is(read):
    script = "all:\n\t# \u201cnote\u201d\n\techo {{ x }} ${HOME}\n=======\n"
    block = "".join(f"\n      {line}" for line in script.splitlines())
    assert read(server(f"user_data: |{block}").encode()).specs["server.web"]["user_data"] == script


@pytest.mark.parametrize(
    "value",
    ["!!python/object/apply:os.mkdir [ran]", "!!python/name:os.system", "!include x", "!!binary aGk="],
)
def test_a_tag_runs_nothing(read, tmp_path, value):
    read(subnet(f"name: {value}")).says("yaml-tag", LINE, value.split()[0])
    assert [path.name for path in tmp_path.iterdir()] == ["main.yaml"]
