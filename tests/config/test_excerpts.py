"""The line that an error shows never has user data in it."""

import pytest

HEAD = "servers:\n  web:"


@pytest.mark.parametrize(
    ("body", "shown"),
    [
        (
            ' {image: a, user_data: "a \\" hunter2", flavr: b}',
            "  web: {image: a, user_data: (hidden), flavr: b}",
        ),
        (" {'user_data': 'a '' hunter2', flavr: b}", "  web: {'user_data': (hidden), flavr: b}"),
        (" {flavr: b, user_data: &boot hunter2}", "  web: {flavr: b, user_data: &boot (hidden)"),
        ("\n    userData: hunter2", "    userData: (hidden)"),
        ("\n    user-data: hunter2", "    user-data: (hidden)"),
        ('\n    user_data: "hunter2\n', "    user_data: (hidden)"),
        ("\n    user_data: |\n      users:\n        - hunter2\x07\n", ""),
        (' {user_data: "a\n      hunter2", flavr: b}', ""),
        ("\n    user_data: |\n      hunter2\n    flavr: b", "    flavr: b"),
    ],
)
def test_user_data_is_hidden(read, body, shown):
    sources = [each.source for each in read(HEAD + body).diagnostics]
    assert shown in sources
    assert "hunter2" not in str(sources)


@pytest.mark.parametrize(
    "body",
    [
        "{public_key: '-----BEGIN RSA PRIVATE KEY----- c2VjcmV0'}",
        "\n    public_key: |\n      -----BEGIN OPENSSH PRIVATE KEY-----\n      c2VjcmV0\n",
        "{public_key_file: '-----BEGIN RSA PRIVATE KEY----- c2VjcmV0'}",
        "{private_key: c2VjcmV0}",
        "{public_key: c2VjcmV0}",
        "{public_key_file: id_rsa}",
    ],
)
@pytest.mark.parametrize("form", ["text", "json", "markdown"])
def test_a_private_key_is_refused_and_never_shown(newest, body, form):
    newest.files({"id_rsa": "-----BEGIN RSA PRIVATE KEY-----\nc2VjcmV0\n"})
    result = newest.write(f"key_pairs:\n  ops: {body}").run("plan", "--format", form)
    assert (result.exit_code, "key_pair.ops" in result.stdout + result.stderr) == (1, True)
    assert "c2VjcmV0" not in result.stdout + result.stderr
