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
