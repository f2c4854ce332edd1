"""Who is writing to the ledger."""

import getpass
import os
import socket
from dataclasses import dataclass
from pathlib import Path

# On a CI runner the login is the runner's own, and says nothing.
_USER_VARIABLES = ("TOPOPLAN_USER", "GITHUB_ACTOR", "GITLAB_USER_LOGIN")


@dataclass(frozen=True)
class Author:
    user: str
    host: str
    commit: str | None = None  # of the git repository that holds the stack's files

    @classmethod
    def current(cls, directory: Path | None = None) -> "Author":
        commit = _git_commit(directory) if directory else None
        return cls(_storable(_user()), _storable(socket.gethostname()), commit)

    def __str__(self) -> str:
        return f"{self.user}@{self.host}"


def _user() -> str:
    if named := next(filter(None, map(os.environ.get, _USER_VARIABLES)), None):
        return named
    try:
        return getpass.getuser()
    except (KeyError, OSError):  # containers often run under a user id that has no name
        return f"uid {os.getuid()}"


def _storable(text: str) -> str:
    """The environment may hold bytes that are not UTF-8."""
    return text.encode(errors="replace").decode()


def _git_commit(directory: Path) -> str | None:
    import subprocess

    command = ["git", "rev-parse", "--verify", "--quiet", "HEAD"]
    try:
        done = subprocess.run(command, cwd=directory, capture_output=True, text=True, timeout=5, check=True)
    except (OSError, ValueError, subprocess.SubprocessError):
        return None
    return done.stdout.strip()
