import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def staff(rng):
    """Salaries that grow with the years, in four departments."""
    years = rng.integers(0, 30, 1500)
    return pd.DataFrame(
        {
            "staff_id": [f"E-{number}" for number in range(7001, 8501)],
            "dept": rng.choice(["Sales", "Finance", "Research", "Support"], 1500),
            "years": years,
            "salary": (38_000 + 1100 * years + rng.normal(0, 2500, 1500)).round(2),
            "commute": rng.gamma(4, 6, 1500).round(2),
        }
    )


@pytest.fixture
def weather(rng):
    """Three readings that move together."""
    day = rng.normal(size=1500)
    noise = rng.normal(size=(3, 1500))
    return pd.DataFrame(
        {
            "temp": 18 + 4 * day + noise[0],
            "humidity": 60 - 7 * day + 2 * noise[1],
            "pressure": 1010 + 3 * day + 2 * noise[2],
        }
    ).round(2)


@pytest.fixture
def loans(rng):
    """A balance that is exactly the amount less what was paid."""
    amount = rng.uniform(2000, 30_000, 1500).round(-1)
    paid = (amount * rng.uniform(0.05, 0.6, 1500)).round(2)
    rate = rng.normal(9, 2, 1500).round(2)
    return pd.DataFrame({"amount": amount, "paid": paid, "rate": rate, "balance": amount - paid})
