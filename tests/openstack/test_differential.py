"""Random stacks and edits: what the engine accepts the lab applies, and what it refuses the lab refuses.

`TOPOPLAN_SEEDS=1-150 pytest -m openstack tests/openstack/test_differential.py` runs other cases.
"""

from collections import Counter
from dataclasses import replace
from random import Random

import pytest
import yaml

from tests.openstack.driving import actions
from tests.openstack.generating import Generator, empty_stack
from tests.openstack.lab import Api, Refused, numbers
from tests.openstack.twin import Twin, has_twin
from topoplan.planner.api.planning import Run
from topoplan.planner.api.request import Request
from topoplan.planner.config import read_stack
from topoplan.planner.model.plan import Options

pytestmark = pytest.mark.openstack

ACCEPTED_EDITS = (8, 6)  # before each apply
MOST_TRIES = 40


class Case:
    def __init__(self, stack, seed):
        self.stack, self.tally, self.disagreements = stack, Counter(), []
        self._generator = Generator(Random(seed), stack.user == "admin")
        self._api = Api(stack.user)
        self._applied = empty_stack()

    def play_round(self, edits):
        """Edits pile up, and are judged against one look at the cloud. Then all are applied together."""
        stack, document = self.stack.write(self._applied), self._applied
        run = Run.read(Request((stack.directory,), str(stack.state)))
        growing, accepted, replaced = document == empty_stack(), 0, ()
        with run.looking() as (world, survey):

            def errors(candidate, replacing=()):
                desired, of_form = read_stack([stack.write(candidate).directory], {}, ())
                if of_form := [each for each in of_form if each.severity == "error"]:
                    return of_form
                options = Options(replace=replacing, allow_mass_delete=True)
                plan = replace(run, desired=desired, options=options).plan_in(world, survey)
                return plan.errors or [each for each in run.provider.review(plan) if each.severity == "error"]

            twin = Twin(self._api)
            for _ in range(0 if growing else MOST_TRIES):
                edit = self._generator.edit(self._applied)
                if has_twin(edit) and (refusals := errors(edit.on(self._applied))):
                    self._compare(twin, edit, refusals)
            if not growing and not errors(smaller := self._generator.removal(document).on(document)):
                document, accepted = smaller, 1
            for _ in range(MOST_TRIES):
                edit = self._generator.edit(document, growing)
                if accepted < edits and not errors(edit.on(document)):
                    document, accepted = edit.on(document), accepted + 1
            if not growing and not errors(document, chosen := (self._generator.address(document),)):
                replaced = ("--replace", *chosen)
        print(yaml.safe_dump(document, default_flow_style=None, width=200), *replaced)  # shown on failure
        plan = stack.converge(document, *replaced)
        self.tally.update(actions(plan).values(), edits=accepted, applies=1, steps=len(plan["steps"]))
        self._applied = document

    def _compare(self, twin, edit, refusals):
        codes = {each.code for each in refusals}
        try:
            twin.attempt(edit)
        except Refused as refusal:
            self.tally.update({"refusals": 1, f"{'+'.join(sorted(codes))} = {refusal.name}": 1})
        else:
            self.disagreements.append(
                f"the cloud takes {edit}, against {[each.message for each in refusals]}"
            )
            assert not edit.attribute, self.disagreements  # an update is not undone, so the case cannot go on


@pytest.mark.parametrize("seed", numbers("TOPOPLAN_SEEDS", "1-2"))
def test_the_engine_and_the_cloud_agree(stack_of, admin, seed):
    before = admin.census() if seed % 3 == 0 else None  # destroying every case would add half to the time
    case = Case(stack_of("admin" if seed % 2 else "alice"), seed)
    for edits in ACCEPTED_EDITS:
        case.play_round(edits)
    print(f"seed {seed}: {dict(case.tally)}")
    assert not case.disagreements, "\n".join(case.disagreements)
    if before:
        case.stack.destroy()
        assert admin.census() == before
