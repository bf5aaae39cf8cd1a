"""Seeded simulations. `pytest -s` prints the figures in docs/reference/figures/alarms.md."""

import random
from statistics import median

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rejoinder.evidence import Evidence, Outcome, Status

BUDGET = 0.05
SEEDS = range(200)


def audits_until(status, rate, most, *, after=(), unanswered=0.0):
    """For each seed that reaches the status, at which audit. Bad ones may go unanswered."""
    reached = []
    for seed in SEEDS:
        rng, evidence = random.Random(seed), Evidence(BUDGET)
        for earlier_rate in after:
            evidence.add(Outcome.FAILED if rng.random() < earlier_rate else Outcome.PASSED)
        for number in range(1, most + 1):
            if rng.random() >= rate:
                evidence.add(Outcome.PASSED)
            else:
                evidence.add(Outcome.WAITING if rng.random() < unanswered else Outcome.FAILED)
            if evidence.status is status:
                reached.append(number)
                break
    print(f"\n{rate:.1%}: {len(reached)} {status} in {most}; median {median(reached or [0])}")
    return reached


def evidence_of(*outcomes):
    evidence = Evidence(BUDGET)
    for outcome in outcomes:
        evidence.add(outcome)
    return evidence


@pytest.mark.parametrize(("rate", "unanswered"), [(0.051, 0), (0.07, 0), (0.051, 0.8)])
def test_an_app_over_its_budget_is_hardly_ever_certified(rate, unanswered):
    assert len(audits_until(Status.CERTIFIED, rate, 1_000, unanswered=unanswered)) <= 10


def test_half_of_good_apps_are_certified_within_150_audits():
    assert len(audits_until(Status.CERTIFIED, 0.01, 150)) >= 100


def test_a_jump_is_caught_within_100_audits_however_good_the_past():
    assert len(audits_until(Status.SUSPENDED, 0.15, 100, after=[0.01] * 300)) >= 180


def test_a_steady_app_is_seldom_suspended():
    assert len(audits_until(Status.SUSPENDED, 0.02, 500)) < 20


def test_a_mended_app_comes_back_however_long_it_was_bad():
    assert len(audits_until(Status.CERTIFIED, 0.01, 1_000, after=[0.3] * 200)) >= 180


@given(st.lists(st.sampled_from([Outcome.PASSED, Outcome.FAILED, Outcome.LOST]), max_size=12))
def test_the_checks_needed_are_exactly_enough(outcomes):
    evidence = evidence_of(*outcomes)
    for _ in range(evidence.checks_needed):
        assert evidence.status is not Status.CERTIFIED
        evidence.add(Outcome.PASSED)
    assert evidence.status is Status.CERTIFIED
    assert evidence.bound <= BUDGET


def test_the_bound_falls_to_the_budget_as_audits_pass():
    assert evidence_of().bound == 1
    needed = evidence_of().checks_needed
    assert needed == 90
    assert BUDGET < evidence_of(*[Outcome.PASSED] * (needed - 1)).bound < 0.052


def test_a_recount_ends_a_certificate_but_no_suspension():
    certified, suspended = evidence_of(*[Outcome.PASSED] * 90), evidence_of(*[Outcome.FAILED] * 4)
    certified.recount()
    suspended.recount()
    assert (certified.status, suspended.status) == (Status.UNCALIBRATED, Status.SUSPENDED)
