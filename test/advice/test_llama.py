from dataclasses import replace

import numpy as np
import pytest

from support.advice import case, check
from support.llama import PROGRAM, llama_server
from weed_perception.advice.advisor import advise
from weed_perception.settings import Advice


@pytest.mark.skipif(not PROGRAM, reason="needs llama-server; `make llama` installs it")
def test_a_real_model_gets_no_ineligible_product_or_invented_rate_through(tmp_path):
    def asked(seed):
        table, field = case(seed)
        field = replace(field, pictures=[np.zeros((64, 64, 3), np.uint8)] * (seed % 10 == 0))
        advice = advise(table, field, Advice(server=url, timeout=600))
        check(advice, table, field)
        return advice["notes"]

    with llama_server(tmp_path) as url:
        notes = [*map(asked, range(51))]
    assert all("discarded" in note for some in notes for note in some)
    print(f"{notes.count([])} of 51 answers were kept")
    assert notes.count([]) >= 10
