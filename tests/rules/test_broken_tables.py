"""The rules for errors that come in batches, in a first look and after training."""

import numpy as np
import pandas as pd
import pytest

from oddkit.checks.rule_subject import RuleSubject

ROWS = 1000
RULES = ("heap", "default", "negative", "duplicate", "blank", "order")


def sales(seed=0):
    rng = np.random.default_rng(seed)
    ordered = pd.Timestamp("2025-01-01") + pd.to_timedelta(np.arange(ROWS) // 20 + 50 * seed, "D")
    units, price = rng.integers(1, 9, ROWS), rng.lognormal(3, 0.6, ROWS).round(2)
    return pd.DataFrame(
        {
            "sale_id": [f"S-{5000 + ROWS * seed + row}" for row in range(ROWS)],
            "ordered": ordered,
            "delivered": ordered + pd.to_timedelta(rng.integers(0, 9, ROWS), "D"),
            "branch": rng.choice(["Ely", "Hull", "York", "Bath", "Leeds"], ROWS),
            "units": units,
            "price": price,
            "total": (units * price).round(2),
            "weight": rng.normal(70, 7, ROWS).round(1),
        }
    )


def found(rule, table, training=None):
    return RuleSubject.of(rule).findings(table.reset_index(drop=True), training)


def some(share):
    return np.sort(np.random.default_rng(7).choice(ROWS, round(share * ROWS), replace=False))


def scaled(table, column, rows, factor):
    return table.assign(**{column: table[column] * np.where(table.index.isin(rows), factor, 1)})


@pytest.mark.parametrize("rule", RULES)
def test_a_clean_table_and_the_next_have_no_finding(rule):
    assert not found(rule, sales())
    assert not found(rule, sales(1), sales())


@pytest.mark.parametrize("share", [0.01, 0.04, 0.2, 0.45])
@pytest.mark.parametrize(("factor", "said"), [(1000, "1,000 times"), (0.1, "1/10"), (2.54, "2.54")])
def test_a_heap_is_one_finding_that_names_its_factor(share, factor, said):
    (finding,) = found("heap", scaled(sales(), "weight", some(share), factor))
    assert finding.rows.tolist() == some(share).tolist()
    assert finding.reason.startswith(f"weight is {said}")
    assert finding.suggestions.astype(float) == pytest.approx(sales().weight[finding.rows])


@pytest.mark.parametrize("share", [0.01, 0.3])
@pytest.mark.parametrize(("column", "factor"), [("price", 3), ("total", 1.2), ("total", 10)])
def test_a_heap_that_only_breaks_a_product_is_blamed_on_its_column(share, column, factor):
    (finding,) = found("heap", scaled(sales(), column, some(share), factor))
    assert (finding.column, finding.rows.tolist()) == (column, some(share).tolist())


@pytest.mark.parametrize(("factor", "is_error"), [(100, True), (2.20462, True), (150, False)])
def test_one_levels_heap_needs_a_factor(factor, is_error):
    table = sales()
    table = scaled(table, "weight", table.index[table.branch == "Ely"], factor)
    assert ["with branch Ely" in each.reason for each in found("heap", table)] == [True] * is_error


def test_cents_in_a_price_and_in_its_total_are_one_finding():
    table = sales()
    (finding,) = found(
        "heap", scaled(scaled(table, "price", some(0.2), 100), "total", some(0.2), 100)
    )
    assert (finding.columns, finding.rows.tolist()) == (("price", "total"), some(0.2).tolist())


def test_one_bad_day_is_named():
    (finding,) = found("heap", scaled(sales(), "weight", range(200, 220), 37))
    assert "in 20 rows, all with ordered 2025-01-11" in finding.reason


def test_training_tells_which_side_is_the_heap():
    (finding,) = found("heap", scaled(sales(1), "weight", some(0.8), 1000), sales())
    assert finding.rows.tolist() == some(0.8).tolist()


@pytest.mark.parametrize("share", [0.01, 0.3, 0.45])
@pytest.mark.parametrize(("column", "value"), [("weight", 0), ("weight", 1), ("price", 0)])
def test_a_default_is_one_finding(share, column, value):
    table = sales()
    table.loc[some(share), column] = value
    (finding,) = found("default", table)
    assert (finding.column, finding.rows.tolist()) == (column, some(share).tolist())


def test_a_zero_that_most_rows_have_is_a_default_only_far_from_the_rest():
    assert not found("default", scaled(sales(), "price", some(0.7), 0))
    assert found("default", scaled(sales(), "weight", some(0.7), 0))


def test_a_zero_that_a_level_explains_is_no_default():
    table = sales()
    assert not found("default", table.assign(weight=table.weight * (table.branch != "Ely")))


@pytest.mark.parametrize("training", [None, sales(1)], ids=["first", "later"])
@pytest.mark.parametrize("share", [0.001, 0.05, 0.4])
def test_negative_counts(share, training):
    (finding,) = found("negative", scaled(sales(), "units", some(share), -1), training)
    assert finding.rows.tolist() == some(share).tolist()


def test_a_few_negative_counts_stay_apart():
    findings = found("negative", scaled(sales(), "units", [3, 500, 900], -1))
    assert [(each.rows.tolist(), each.value) for each in findings] == [
        ([row], -sales().units[row]) for row in (3, 500, 900)
    ]


def test_winter_makes_no_negative_counts():
    degrees = np.random.default_rng(3).normal(0, 3, ROWS).round()
    autumn, winter = sales().assign(low=np.abs(degrees + 4)), sales(1).assign(low=degrees + 2)
    assert not found("negative", winter, autumn)


@pytest.mark.parametrize("mean", [0, 2, 5, 8])
def test_a_tail_across_zero_is_no_wrong_sign_and_breaks_no_order(mean):
    table, late = sales(), np.random.default_rng(3).normal(mean, 3, ROWS).round()
    table = table.assign(late=late, delivered=table.ordered + pd.to_timedelta(late, "D"))
    assert not found("negative", table)
    assert not found("order", table)


@pytest.mark.parametrize("training", [None, sales(1)], ids=["first", "later"])
@pytest.mark.parametrize("share", [0.001, 0.05, 0.3])
def test_swapped_dates_break_their_order(share, training):
    table, both = sales(), ["ordered", "delivered"]
    table.loc[some(share), both] = table.loc[some(share), both[::-1]].to_numpy()
    (finding,) = found("order", table, training)
    assert finding.rows.tolist() == table.index[table.delivered < table.ordered].tolist()


@pytest.mark.parametrize(
    "columns",
    [["sale_id", "branch"], ["price", "weight", "ordered", "delivered", "units", "branch"]],
)
@pytest.mark.parametrize("share", [0.013, 0.1, 0.45, 1])
def test_repeated_records_at_any_share(share, columns):
    table = sales()[columns]
    (finding,) = found("duplicate", pd.concat([table, table.loc[some(share)]]))
    assert len(finding.rows) == 2 * len(some(share))


@pytest.mark.parametrize("share", [0.001, 0.02, 0.2])
def test_a_swapped_low_and_high_break_their_order(share):
    table = sales().assign(low=sales(1).weight)
    table["high"] = table.low + np.random.default_rng(3).exponential(3, ROWS).round(1) + 0.1
    table.loc[some(share), ["low", "high"]] = table.loc[some(share), ["high", "low"]].to_numpy()
    (finding,) = found("order", table)
    assert (finding.column, finding.rows.tolist()) == ("high", some(share).tolist())


def test_ids_given_twice_are_found_and_an_orders_lines_are_not():
    table, rows = sales().drop(columns="delivered"), some(0.1)[1:]
    reused = table.assign(
        sale_id=table.sale_id.mask(table.index.isin(rows), table.sale_id[::-1].values)
    )
    (finding,) = found("duplicate", reused)
    assert finding.column == "sale_id"
    lines = (
        sales(1)
        .loc[rows, table.columns]
        .assign(**table.loc[rows, ["sale_id", "ordered", "branch"]])
    )
    assert not found("duplicate", pd.concat([table, lines]))


def test_a_later_table_cannot_decide_that_its_key_is_none():
    (finding,) = found("duplicate", sales(1).assign(sale_id="S-1"), sales())
    assert (finding.column, len(finding.rows)) == ("sale_id", ROWS)


@pytest.mark.parametrize("share", [0.001, 0.2])
def test_a_repeated_key_of_two_columns(share):
    table = sales().drop(columns=["sale_id", "delivered"])
    table["branch"] = [f"branch {'ABCDEFGHIJKLMNOPQRST'[row % 20]}" for row in range(ROWS)]
    again = table.loc[some(share)].assign(weight=lambda own: own.weight + 1)
    (finding,) = found("duplicate", pd.concat([table, again]))
    assert (finding.columns, len(finding.rows)) == (("ordered", "branch"), 2 * len(again))


def test_two_people_who_differ_in_name_and_number_are_no_duplicate():
    rng, table = np.random.default_rng(0), sales()
    table["holder"] = [
        " ".join(map("".join, rng.choice(list("aeiklmnost"), (2, 6)))) for _ in range(ROWS)
    ]
    table.iloc[700, 1:-1] = table.iloc[3, 1:-1]
    assert not found("duplicate", table)


@pytest.mark.parametrize("share", [0.001, 0.03, 0.3])
def test_rows_cut_short(share):
    table = sales()
    table.loc[some(share), "units":] = np.nan
    (finding,) = found("blank", table)
    assert finding.rows.tolist() == some(share).tolist()
    assert finding.reason.endswith("the row is cut short after branch")


def test_blanks_among_the_latest_rows_are_not_yet_known():
    table = sales()
    table.loc[940::7, "delivered"] = pd.NaT
    assert not found("blank", table)


def test_many_blanks_are_a_finding_on_one_day_or_after_training():
    table = sales()
    scattered = table.assign(weight=table.weight.mask(table.index.isin(some(0.2))))
    assert not found("blank", scattered)
    assert not found("blank", scattered, scattered)
    assert found("blank", scattered, table)[0].reason == "weight is blank in 200 rows"
    (finding,) = found("blank", table.assign(weight=table.weight.mask(table.index // 100 == 3)))
    assert finding.reason.endswith("100 rows, all with ordered 2025-01-16 to 2025-01-20")


def test_a_small_cluster_on_the_other_side_of_an_order_breaks_none():
    rng, is_apart = np.random.default_rng(0), np.arange(200) % 8 == 0
    low, gap = rng.normal(20, 4, 200), rng.exponential(2, 200) + 0.1
    table = pd.DataFrame({"low": low, "high": low + np.where(is_apart, -gap - 1, gap)}).round(2)
    assert found("order", table.assign(size=rng.normal(0, 1, 200).round(2)))
    assert not found("order", table.assign(size=rng.normal(1.1 * is_apart, 1).round(2)))
