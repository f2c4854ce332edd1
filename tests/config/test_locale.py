import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.config.stacks import server

ASCII = {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}


@pytest.mark.parametrize("style", ["json", "text"])
def test_an_ascii_locale_reads_the_same_stack(tmp_path, style):
    directory = tmp_path / "mes réseaux"
    directory.mkdir()
    lines = "name: ${var.é}\n    user_data_file: début.sh\nvariables: {é: }\n"
    lines += "subnets: {東京: {network: app, cidr: 10.0.0.0/24}}"
    (directory / "pile é.yaml").write_bytes(server(lines).encode())
    (directory / "début.sh").write_bytes("é".encode())

    def planned(environment):
        program = Path(sys.executable).with_name("topoplan")
        command = [program, "plan", directory, "--var", "é=büro", "--format", style]
        return subprocess.run(
            command, env=os.environ | environment, stdout=subprocess.PIPE, check=True
        ).stdout

    if style == "json":
        assert json.loads(planned(ASCII)) == json.loads(planned({"LC_ALL": "C.UTF-8"}))
    else:
        assert b"server.web" in planned(ASCII)
