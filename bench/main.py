"""Usage: bench/run [TABLE [ROW ...]]. It prints every table, or the one that is named, or some of its rows."""

import sys
from collections.abc import Callable

import adam
import estimates
import forecasts
import growth
import limit
import protocols
import sgd
import steps

TABLES: dict[str, Callable[..., None]] = {
    "sgd": sgd.against_baselines,
    "adam": adam.against_baselines,
    "threads": sgd.threads,
    "spellings": sgd.spellings,
    "limit": limit.against_jax,
    "stand-in": limit.stand_in,
    "flow": limit.flow,
    "overlaps": steps.overlaps,
    "reduced": steps.reduced,
    "forecast": forecasts.against_seeds,
    "hessian": protocols.hessian,
    "protocols": protocols.tenfold,
    "growth": growth.tenfold,
    "coverage": estimates.coverage,
    "import": growth.start_up,
}

if __name__ == "__main__":
    for name in sys.argv[1:2] or TABLES:
        if name not in TABLES:
            raise SystemExit(f"{__doc__}\nThere is no table `{name}`: choose among {', '.join(TABLES)}.")
        TABLES[name](*sys.argv[2:])
