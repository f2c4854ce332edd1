from hypothesis import given
from hypothesis import strategies as st

from topoplan.providers.openstack.marks import LONGEST_DESCRIPTION, Mark, description_of, mark_on

keys = st.text(
    st.characters(exclude_characters="[]", exclude_categories=["Cc", "Cs"]), min_size=1, max_size=255
)


@given(keys, keys, st.text(max_size=LONGEST_DESCRIPTION))
def test_a_mark_fits_and_comes_off_again(stack, key, description):
    mark = Mark.of("project", stack, f"port.{key}[2]")
    thing = {"description": mark.after(description)}
    assert len(thing["description"]) <= 255
    assert (mark_on(thing).digits, description_of(thing)) == (mark.digits, description)


def test_a_mark_that_was_copied_into_a_description_stays_text():
    copied, mark = Mark.of("project", "blog", "port.a").after("Like"), Mark.of("project", "shop", "port.b")
    thing = {"description": mark.after(copied)}
    assert (mark_on(thing), description_of(thing)) == (mark, copied)
