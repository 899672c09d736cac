import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from higgskit.compute.tables import side_by_side


@given(
    arrays(
        st.sampled_from(["f8", ">f8", "f4", "i4"]),
        st.tuples(st.integers(0, 20), st.sampled_from([1, 4, 4, 5])),
    )
)
def test_the_columns_of_a_table_give_it_back(table):
    np.testing.assert_array_equal(side_by_side(list(table.T)), table)
    assert table.flags.writeable
