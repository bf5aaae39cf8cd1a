"""What a review costs each role, and the tables of docs/how-to/sizing.md that follow from that."""

from collections.abc import Mapping
from math import ceil
from typing import NamedTuple

CONSUMER, REAL_DRAFTING, DELIVERY = "Consumer", "Draft worker", "Delivery worker"
POSTGRES, KAFKA, VALKEY = "PostgreSQL", "Kafka", "Valkey"
_PROCESSES = (CONSUMER, REAL_DRAFTING, DELIVERY)
_A_DAY = (1_000, 100_000, 10_000_000)
_PEAK_OVER_MEAN = 3
_BUSY = 0.7  # The share of its core that a process may need at the peak.


class Cost(NamedTuple):
    seconds: float  # Of CPU, for one review.
    megabytes: float  # The peak of one process, or of a whole server.


def sizing_tables(costs: Mapping[str, Cost], ledger_bytes: float) -> str:
    measured = [("Role", "CPU for a review", "Peak memory"), ("---",) * 3]
    for role, cost in costs.items():
        measured.append((role, f"{cost.seconds * 1_000:.2f} ms", f"{cost.megabytes:,.0f} MB"))
    tables = [measured]
    if REAL_DRAFTING in costs:
        columns = [_needs(daily, costs, ledger_bytes) for daily in _A_DAY]
        head, *rows = [(name, *(column[name] for column in columns)) for name in columns[0]]
        tables.append([head, ("---",) * len(head), *rows])
    return "\n\n".join("\n".join(f"| {' | '.join(row)} |" for row in table) for table in tables)


def _needs(daily: int, costs: Mapping[str, Cost], ledger_bytes: float) -> dict[str, str]:
    peak = daily / 86_400 * _PEAK_OVER_MEAN
    cores = {role: peak * costs[role].seconds for role in (*_PROCESSES, POSTGRES, KAFKA)}
    counts = {role: ceil(cores[role] / _BUSY) for role in _PROCESSES}
    memory = sum(count * costs[role].megabytes for role, count in counts.items())
    return {
        "Reviews a day (extrapolated)": f"{daily:,}",
        "Peak, a second": f"{peak:,.2f}",
        **{f"{role}s": str(count) for role, count in counts.items()},
        "Cores busy in those": f"{sum(cores[role] for role in _PROCESSES):.2f}",
        "Their memory": f"{memory / 1_000:.1f} GB",
        "Cores busy in PostgreSQL": f"{cores[POSTGRES]:.2f}",
        "Cores busy in Kafka": f"{cores[KAFKA]:.2f}",
        "The ledger's growth in 30 days": f"{daily * 30 * ledger_bytes / 1e9:,.1f} GB",
    }
