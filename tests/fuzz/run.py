"""Fuzz one reader with atheris, which is not a dependency: `pip install atheris` first.

python -m tests.fuzz.run stack|variables|ml2|saved -max_total_time=600
"""

import random
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["topoplan"]):
    import topoplan.planner.config.explaining
    import topoplan.planner.config.ml2  # noqa: F401 (both are otherwise imported too late to be watched)
    from tests.fuzz.mutations import mutated
    from tests.fuzz.targets import TARGETS


def _mutate(data: bytes, most: int, seed: int) -> bytes:
    """Half of the edits know what the files look like; libFuzzer's own seldom get past the parser."""
    return mutated(data, random.Random(seed))[:most] if seed % 2 else atheris.Mutate(data, most)


def main(program: str, name: str, *options: str) -> None:
    target = TARGETS[name]
    with tempfile.TemporaryDirectory() as corpus, tempfile.TemporaryDirectory() as directory:
        Path(corpus, "seed").write_bytes(target.seed())
        arguments = [program, corpus, "-max_len=16384", "-timeout=20", *options]
        atheris.Setup(arguments, lambda data: target.check(data, Path(directory)), custom_mutator=_mutate)
        atheris.Fuzz()


if __name__ == "__main__":
    main(*sys.argv)
