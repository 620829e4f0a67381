from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from weed_perception.errors import InputError
from weed_perception.formats import messages


@given(st.text(st.characters(codec="utf-8")), st.integers(1, 8))
def test_a_packed_message_comes_back_whole_or_is_refused(text, cut):
    packed = messages.packed(messages.make(messages.STRING, data=text))
    assert messages.unpacked(packed, messages.STRING).data == text
    with pytest.raises(InputError, match="not a packed"):
        messages.unpacked(replace(packed, data=packed.data[:-cut]), messages.STRING)
