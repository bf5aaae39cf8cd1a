"""Invented reviews of an app with four known subjects."""

import random
from datetime import UTC, datetime, timedelta
from itertools import count

from tests.support.builders import review

SUBJECTS = {
    "login": ["login", "password", "reset", "locked", "username", "verification"],
    "delivery": ["delivery", "driver", "late", "cold", "doorstep", "courier"],
    "battery": ["battery", "drains", "overheating", "background", "charger", "overnight"],
    "search": ["search", "filter", "results", "sorting", "cuisine", "typing"],
}
UNHEARD_OF = {"gateway": ["gateway", "timeout", "unreachable"]}
ANYWHERE = ["phone", "update", "week", "screen"]
_ids = count()


def about(subject, rng):
    lead, *others = (SUBJECTS | UNHEARD_OF)[subject]
    return f"The {lead} and {' or '.join(rng.sample(others, 2))}, on my {rng.choice(ANYWHERE)}."


def stream(size, *, days_ago, days, subjects=tuple(SUBJECTS), seed=0, **fields):
    """Evenly spread from `days_ago` on. Unless `rating` is given, half have low stars."""
    rng, start = random.Random(seed), datetime.now(UTC) - timedelta(days=days_ago)
    return [
        review(
            f"r{next(_ids)}",
            **{
                "text": about(rng.choice(subjects), rng),
                "rating": rng.choice([1, 2, 3, 4]),
                "created_at": start + timedelta(days=days) * number / size,
                **fields,
            },
        )
        for number in range(size)
    ]


def history(size=240, **fields):
    return stream(size, days_ago=100, days=90, **fields)


def outage(subject="login", size=16, *, days_ago=0.1, **fields):
    return stream(size, days_ago=days_ago, days=0.05, subjects=[subject], rating=1, **fields)
