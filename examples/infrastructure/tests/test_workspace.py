"""What holds for every stack of workspace.yaml, however many there come to be."""


def test_the_whole_repository_builds_from_nothing(topoplan):
    plan = topoplan.apply_all()
    assert plan.warnings == []
    assert not topoplan.plan_all().has_changes


def test_no_two_stacks_have_the_same_subnet(topoplan):
    plans = topoplan.plan_all().stacks.values()
    cidrs = [subnet["cidr"] for plan in plans for subnet in plan.resources("subnet").values()]
    assert cidrs
    assert len(set(cidrs)) == len(cidrs)
