"""Fuzz one reader with atheris, which is not a dependency: `pip install atheris` first.

python -m tests.fuzz.run main.yaml|prod.vars.yaml|ml2_conf.ini|export.json|saved.plan -max_total_time=600
"""

import random
import shutil
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["topoplan"]):
    from tests.fuzz.mutations import mutated, mutated_json
    from tests.fuzz.samples import lay_out
    from tests.fuzz.targets import TARGETS


def _mutate(data: bytes, most: int, seed: int) -> bytes:
    """Most edits know what the files look like; libFuzzer's own seldom get past the parser."""
    chance = random.Random(seed)
    if chance.random() < 0.7:
        with suppress(ValueError, RecursionError):
            return mutated_json(data, chance)[:most]
    return mutated(data, chance)[:most] if seed % 2 else atheris.Mutate(data, most)


def main(program: str, name: str, *options: str) -> None:
    with tempfile.TemporaryDirectory() as corpus, tempfile.TemporaryDirectory() as directory:
        lay_out(Path(directory))
        sample, changed = Path(directory, name), Path(directory, "changed")
        shutil.copy(sample, corpus)

        def check(data: bytes) -> None:
            changed.write_bytes(data)
            TARGETS[name](changed)

        arguments = [program, corpus, f"-max_len={4096 + 4 * sample.stat().st_size}", "-timeout=20", *options]
        atheris.Setup(arguments, check, custom_mutator=_mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv)
