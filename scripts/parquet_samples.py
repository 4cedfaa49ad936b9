"""Writes the small Parquet files that the tests read. Needs pandas, pyarrow and polars."""

from pathlib import Path

import pandas as pd
import polars as pl

STORE = Path(__file__).resolve().parent.parent / "crates/rhoflow/tests/data"

frame = pd.DataFrame(
    {
        "size": pd.Series([1.5, -2.25, 0.5, 4.0], dtype="float32"),
        "count": pd.Series([3, 4_000_000_000, 7, 1], dtype="uint32"),
        "wet": [True, False, False, True],
        "kind": pd.Categorical(["no", "yes", "yes", "no"]),
    }
)
frame.set_axis([9, 4, 7, 2]).to_parquet(STORE / "pandas.parquet", row_group_size=3)
pl.from_pandas(frame).write_parquet(STORE / "polars.parquet")
faulty = frame.assign(size=[1.0, 2.0, 3.0, None], wet=pd.Timestamp(0))
faulty.to_parquet(STORE / "faulty.parquet", row_group_size=3)

# Polars keeps the index of pandas, as the last column.
pl.read_parquet(STORE / "pandas.parquet").write_parquet(STORE / "resaved.parquet")

# Only the Arrow schema tells these from integers.
ticks = pd.to_timedelta([1, 2, 3, 5], unit="s")
timed = pd.DataFrame(
    {
        "pair": pd.arrays.IntervalArray.from_arrays(ticks, 2 * ticks),
        "wait": ticks.as_unit("us"),
        "month": pd.period_range("2020-01", periods=4, freq="M"),
        "size": [1.5, -2.25, 0.5, 4.0],
        "count": [3, 4, 7, 1],
        "y": [0.25, 1.5, -3.0, 2.0],
    }
)
timed.to_parquet(STORE / "timed.parquet", compression="gzip")
pl.read_parquet(STORE / "timed.parquet").write_parquet(STORE / "timed-polars.parquet")
