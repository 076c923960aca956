"""Errors that show only beside the right rows lead the findings of the default detector."""

import numpy as np
import pandas as pd

import oddkit


def test_too_small_in_a_skewed_column(rng):
    table = pd.DataFrame(
        {
            "income": rng.lognormal(10.6, 0.7, 1500).round(-2),
            "balance": rng.lognormal(7.5, 1.2, 1500).round(),
            "age": rng.integers(20, 70, 1500),
        }
    )
    table.loc[[8, 80, 800], "income"] = [-999, 0, 41]
    assert {8, 80, 800} <= set(oddkit.score(table, top=4).top_rows)


def test_three_zeros_get_the_blame_and_not_the_weight_that_they_contradict(rng):
    weight = rng.lognormal(0, 0.4, 1500).round(2)
    sides = (np.cbrt(weight)[:, None] * [6.4, 6.4, 4] * rng.normal(1, 0.01, (1500, 3))).round(2)
    sides[:3] = 0
    ranking = oddkit.score(pd.DataFrame(sides, columns=list("xyz")).assign(weight=weight))
    assert {reason.column for reason in ranking.reasons([0])[0][:3]} == set("xyz")
    assert ranking.findings.rows[0] == [0, 1, 2]


def test_ten_times_a_customers_usual(rng):
    customer = rng.integers(0, 300, 4500)
    amount = (rng.lognormal(6, 1.2, 300)[customer] * rng.lognormal(0, 0.2, 4500)).round(1)
    amount[:8] *= 10
    table = pd.DataFrame({"customer_id": [f"C{each}" for each in customer], "amount": amount})
    assert set(range(8)) <= set(oddkit.score(table, top=12).top_rows)


def test_another_products_price(rng):
    product, prices = rng.integers(0, 100, 2000), rng.uniform(20, 900, 100).round(2)
    table = pd.DataFrame({"product_code": [f"K{each}" for each in product]})
    table["price"], table["quantity"] = prices[product], rng.integers(1, 9, 2000)
    table.loc[[6, 60, 600], "price"] = prices[product[[7, 61, 601]]]
    assert {6, 60, 600} <= set(oddkit.score(table, top=5).top_rows)


def test_a_daytime_load_at_night(rng):
    time = pd.date_range("2024-01-01", periods=1440, freq="h")
    load = 60 - 40 * np.cos((time.hour.to_numpy() - 2) * np.pi / 12) + rng.normal(0, 3, 1440)
    load[24 * 30 + 2] = 80
    ranking = oddkit.score(pd.DataFrame({"time": time, "load": load.round(1)}), top=1)
    assert ranking.top_rows.tolist() == [24 * 30 + 2]
