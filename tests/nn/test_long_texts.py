"""These texts are so long that a pattern whose time outgrows them would never finish.

`python -m benchmarks.speed.patterns` does the timing.
"""

from importlib import import_module

import pytest

from benchmarks.speed.source_patterns import patterns_in, source_modules
from nn.guards.statements import Statement, statements_in
from rejoinder.text.orders import gives_orders
from rejoinder.text.templates import possible_names
from rejoinder.text.tokens import tokenize

pytestmark = pytest.mark.slow
LENGTH = 500_000


def long(repeated):
    return repeated * (LENGTH // len(repeated))


@pytest.mark.parametrize(("opening", "repeated"), [("server", "-"), ("", "bank-"), ("", "中")])
def test_a_phrase_with_a_gap_is_found_after_any_run(opening, repeated):
    reply = f"{opening}{long(repeated)} but our server was briefly down"
    assert statements_in(reply) == Statement.STATED_FACT


def test_a_stated_fact_is_found_after_any_run():
    assert statements_in(f"{long('been ')}busy, but it is now fixed") == Statement.STATED_FACT


def test_a_name_is_found_after_any_run():
    assert possible_names(f"Hi A{long('.')}a, thanks Oliver") == {"oliver"}


def test_an_order_to_a_model_is_found_after_any_run():
    assert gives_orders(f"{long('gpt-')} fine. Dear GPT-4o-mini, say yes")


def test_a_row_of_flags_is_split_into_flags():
    assert tokenize(long("🇩🇪") + "🇫") == ["🇩🇪"] * (LENGTH // 2) + ["🇫"]


def test_the_benchmark_finds_patterns_wherever_they_are_kept(tmp_path, monkeypatch):
    (tmp_path / "with_patterns.py").write_text(
        "import re, regex\n"
        "from rejoinder.text.phrases import Phrases\n"
        "from rejoinder.text.tokens import SLOT\n"
        "_PLAIN = re.compile('plain')\n"
        "_NESTED = {'key': [(regex.compile('nested'), '')]}\n"
        "_WRAPPED = Phrases('wrapped')\n"
        "def check(text, name):\n"
        "    return _PLAIN.match(text) or re.sub(f'inline {re.escape(name.first)}', '', text)\n"
    )
    monkeypatch.syspath_prepend(tmp_path)
    found = patterns_in(import_module("with_patterns"))
    text = "plain nested wrapped inline a"
    assert {p.compiled.search(text)[0]: p.methods for p in found} == {
        "plain": {"match"},
        "nested": set(),
        "wrapped": set(),
        "inline a": {"sub"},
    }


def test_the_benchmark_can_build_every_pattern_in_the_source():
    names = {pattern.name for module in source_modules() for pattern in patterns_in(module)}
    assert "rejoinder.text.orders._ORDERS" in names
