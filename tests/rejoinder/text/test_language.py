import py3langid
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rejoinder.text.language import language_of

WORDS = "the app keeps crashing sehr gute anwendung aplikasi bagus очень удобно 便利です très bien"


@given(st.lists(st.sampled_from(WORDS.split()), min_size=5, max_size=30).map(" ".join))
def test_the_compiled_scores_rank_as_the_library_does(text):
    (likeliest, best), *others = py3langid.rank(text)
    found = language_of(text)
    assert found.likeliest == likeliest
    assert found.possible == {likeliest, *(code for code, score in others if score >= best - 12)}


@pytest.mark.parametrize("text", ["", "👍👍", "ok", "12345 https://example.com/hilfe {name}"])
def test_with_nothing_to_go_by_any_language_is_possible(text):
    assert {"en", "de", "ja"} <= language_of(text).possible
