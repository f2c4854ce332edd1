"""Users' text, made safe to print."""


def printable(text: str) -> str:
    """On one line, with nothing in it that a terminal or a CI runner would obey."""
    if not text.isprintable():
        text = "".join(
            [each if _is_harmless(each) else each.encode("unicode_escape").decode() for each in text]
        )
    # GitHub's and Azure's runners take these for commands even in the middle of a line.
    return text.replace("##[", "##\\[").replace("##vso[", "##vso\\[") if "##" in text else text


def _is_harmless(character: str) -> bool:
    """Some scripts, and emoji, can't be written without the two joiners."""
    return character.isprintable() or character in "\u200c\u200d\u00a0\u3000"
