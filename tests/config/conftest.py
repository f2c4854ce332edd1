from textwrap import dedent
from typing import NamedTuple

import pytest

from topoplan.planner.config import read_stack
from topoplan.planner.model.desired import Desired
from topoplan.planner.model.diagnostics import Diagnostic


class Reading(NamedTuple):
    desired: Desired
    diagnostics: list[Diagnostic]

    @property
    def specs(self):
        """By address. Only an accepted stack has them."""
        assert [found for found in self.diagnostics if found.severity == "error"] == []
        return {each.address: each.spec for each in self.desired.declarations}

    @property
    def codes(self):
        return [found.code for found in self.diagnostics]

    def says(self, code, line, *texts):
        """There is one diagnostic and no more, and it holds each of the texts."""
        assert [(found.code, found.line) for found in self.diagnostics] == [(code, line)], self.diagnostics
        [found] = self.diagnostics
        for text in texts:
            assert text in f"{found.message} | {found.hint}"
        return found


@pytest.fixture
def read(tmp_path, monkeypatch):
    """Writes main.yaml and other files into the current directory, and reads that."""
    monkeypatch.chdir(tmp_path)

    def read(main=None, files=None, paths=(), **options):
        for name, content in ({"main.yaml": main} | (files or {})).items():
            if content is not None:
                path = tmp_path / name
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
        return Reading(*read_stack(paths, **options))

    return read
