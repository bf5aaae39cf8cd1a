"""Alerting when a complaint rises in a new version. Any number of processes may."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from datetime import timedelta

import structlog

from rejoinder.ledger import Ledger
from rejoinder.ledger.topics.releases import Risen
from rejoinder.releases import Change, Release, Versions, in_order
from rejoinder.reports.facts import Facts
from rejoinder.reports.period import Period, Scope, today
from rejoinder.settings import Settings

_log = structlog.get_logger()
_LATELY, _NEW_FOR = timedelta(days=14), timedelta(days=90)
# A beta or a staged release runs beside the version that most people have.
_WATCHED, _FEWEST_LATELY = 2, 3
_REVIEWS_AT_ONCE = 100_000  # Their facts take about 15 MB.


def watch_releases(settings: Settings, ledger: Ledger) -> bool:
    """One group of apps in a turn. Only a large ledger has several."""
    releases = ledger.releases
    releases.clear_old_alerts()
    if not releases.to_watch and (stamp := releases.stamp()) != releases.watched:
        releases.to_watch, releases.watched = _groups(ledger), stamp
    if releases.to_watch:
        _look(ledger, releases.to_watch[0])
        releases.to_watch = releases.to_watch[1:]
    return False


def _groups(ledger: Ledger) -> list[dict[str, list[str]]]:
    """Each app's newest versions that are still being reviewed."""
    sizes, lately = Counter[str](), defaultdict[str, Counter[str]](Counter)
    for facts in ledger.facts.in_parts(Scope()):
        sizes.update(facts.app.counts())
        recent = facts.during(Period(today() - _LATELY))
        for app_id, rows in recent.app.groups():
            lately[app_id].update(recent.version[rows].counts())
    groups: list[dict[str, list[str]]] = []
    # In an order of its own, so that several processes reach an app sooner than one.
    for app_id, counts in random.sample(list(lately.items()), len(lately)):
        if versions := in_order([one for one in counts if counts[one] >= _FEWEST_LATELY]):
            if not groups or sum(sizes[one] for one in (*groups[-1], app_id)) > _REVIEWS_AT_ONCE:
                groups.append({})
            groups[-1][app_id] = versions[:_WATCHED]
    return groups


def _look(ledger: Ledger, watched: Mapping[str, list[str]]) -> None:
    facts = _facts_of(ledger, watched)
    for app_id, versions in watched.items():
        if _found(ledger, app_id, versions, facts[facts.app.having(app_id)]):
            # Older reviews that are yet to be tagged would make any topic seem to rise.
            ledger.tags.catch_up(app_id)
            for release, change in _found(ledger, app_id, versions, _facts_of(ledger, [app_id])):
                _alert(ledger, app_id, release, change)


def _facts_of(ledger: Ledger, app_ids: Iterable[str]) -> Facts:
    parts = ledger.facts.in_parts(Scope(within=frozenset(app_ids)))
    return Facts.joined(list(parts)).as_listed(ledger.subjects.all())


def _found(
    ledger: Ledger, app_id: str, watched: list[str], facts: Facts
) -> list[tuple[Release, Change]]:
    versions = Versions(facts, ledger.subjects.all()[app_id])
    releases = (versions.release(one) for one in versions.newest_first if one in watched)
    return [
        (release, change)
        for release in releases
        if release.changes and release.first_review and today() - release.first_review <= _NEW_FOR
        for change in versions.new_complaints(
            release, ledger.releases.alerted(app_id, release.version)
        )
    ]


def _alert(ledger: Ledger, app_id: str, release: Release, change: Change) -> None:
    text = (
        f"{app_id}, version {release.version}: {change.reviews:,} of {release.read:,} reviews "
        f"({change.share:.0%}) complain of “{change.name}”, against {change.share_before:.0%} in "
        "the versions before."
    )
    if ledger.releases.alert(Risen(app_id, release.version, change.subject), text):
        _log.warning("release_complaint", app_id=app_id, subject=change.subject)
