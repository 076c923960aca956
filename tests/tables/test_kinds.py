"""A name alone leaves no column out."""

import numpy as np
import pandas as pd
import pytest

from oddkit.tables import Preparation

RNG = np.random.default_rng(0)


def measured(rows):
    return RNG.normal(300, 60, rows).round()


CASES = [
    ("lines_of_code", measured(200), "number"),
    ("minutes_on_phone", RNG.integers(0, 900, 200), "number"),
    ("LinesOfCode", RNG.integers(1, 25, 5000), "number"),
    ("source_code", measured(200), "number"),
    ("source_code", measured(20_000), "number"),
    ("mobile_phone", RNG.lognormal(4, 1, 2000).round(), "number"),
    ("customer", RNG.lognormal(9, 1, 200).round(), "number"),
    ("serial", RNG.lognormal(9, 1, 200).round(), "number"),
    ("phone", RNG.integers(2 * 10**9, 9 * 10**9, 200), "identifier"),
    ("postal_code", RNG.integers(10_000, 99_999, 200), "identifier"),
    ("product_code", RNG.integers(0, 150, 2000), "category"),
    ("product_code", RNG.choice(RNG.lognormal(7, 1, 80).round(), 2000), "category"),
    ("product_code", [f"K{n % 40}" for n in range(600)], "category"),
    ("customer", [f"C-{n % 20_000}" for n in range(100_000)], "category"),
    ("ticket", [f"T-{n}" for n in range(100_000)], "identifier"),
    ("error_code", ["none", "E7", "none", "E9"] * 50, "category"),
]


@pytest.mark.parametrize(("name", "cells", "kind"), CASES, ids=[case[0] for case in CASES])
def test_values_decide_what_a_name_suggests(name, cells, kind):
    preparation = Preparation()
    preparation.fit_typed(pd.DataFrame({name: cells, "other": np.arange(len(cells)) % 7 / 4}))
    assert preparation.columns[0].kind == kind
