import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from higgskit.selection.ranking import first_of_each

KEY = st.sampled_from([-np.inf, -1.0, 0.0, 2.5, np.inf, np.nan])


@given(st.lists(st.tuples(st.integers(0, 5), KEY, KEY)))
def test_the_first_of_each_group_is_the_one_that_a_sort_finds(members):
    groups, major, minor = np.array(members).reshape(-1, 3).T
    order = np.lexsort((minor, major, groups))
    expected = order[np.diff(groups[order], prepend=-1) != 0]
    assert first_of_each(groups.astype(int), major, minor).tolist() == expected.tolist()
