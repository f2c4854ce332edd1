import os
import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

EXAMPLES = Path(__file__).parents[2] / "examples"
TOPOPLAN = Path(sys.executable).with_name("topoplan")


def shuffled(value, rng):
    if isinstance(value, dict):
        return {key: shuffled(value[key], rng) for key in rng.sample(list(value), len(value))}
    return [shuffled(each, rng) for each in value] if isinstance(value, list) else value


def scatter(document, directory, rng):
    """Writes each resource to a file chosen by chance."""
    files = [{} for _ in range(4)]
    for name, part in shuffled(document, rng).items():
        if isinstance(part, dict):
            for key, body in part.items():
                rng.choice(files).setdefault(name, {})[key] = body
        else:
            rng.choice(files)[name] = part
    directory.mkdir()
    for number, content in enumerate(files):
        (directory / f"{number}.yaml").write_text(yaml.safe_dump(content, sort_keys=False))
    return rng.sample(sorted(directory.iterdir()), len(files))


@pytest.mark.parametrize("example", ["shop", "auto-topology", "dual-stack"])
@pytest.mark.parametrize(
    "options", [(), ("--replace", "network"), ("--destroy",)], ids=["create", "replace", "destroy"]
)
def test_a_plan_is_the_same_whatever_the_order_of_files_keys_and_hashes(cli, tmp_path, example, options):
    document = yaml.safe_load((EXAMPLES / example / "main.yaml").read_text().replace(", protect: true", ""))
    state = ("--state", tmp_path / "state.db")
    if options:
        files = scatter(document, tmp_path / "applied", random.Random(9))
        assert cli("apply", *files, "--auto-approve", *state).exit_code == 0
    if "--replace" in options:
        options = [word for key in document["networks"] for word in ("--replace", f"network.{key}")]
    plans = set()
    for seed in range(3):
        files = scatter(document, tmp_path / str(seed), random.Random(seed))
        command = [TOPOPLAN, "plan", *files, *state, *options, "--allow-mass-delete", "--format", "json"]
        environment = os.environ | {"PYTHONHASHSEED": str(seed)}
        printed = subprocess.run(command, env=environment, capture_output=True, check=True).stdout
        plans.add(re.sub(rb',"file":"[^"]*","line":[0-9]+', b"", printed))  # where a warning points
    (plan,) = plans
    assert plan.count(b'"op"') > 5
