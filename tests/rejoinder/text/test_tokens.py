import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from rejoinder.text.tokens import contact_key, contacts, is_contact, sentences, tokenize, words

PIECES = [
    "Hi",
    " ",
    "\n",
    ".",
    "!",
    "a@b.co",
    "https://x.io/a",
    "555 010 0199",
    "{name}",
    "日本",
    "👩‍👩‍👧",
]
texts = st.text() | st.lists(st.sampled_from(PIECES) | st.text(max_size=3)).map("".join)


@given(texts)
def test_tokens_and_sentences_join_back_to_the_text(text):
    assert "".join(tokenize(text)) == text
    assert "".join(sentences(text)) == text


@given(st.lists(st.sampled_from([*"0123456789 .-()+/@:", "12", "345", "WWW", "io", "http"])))
@settings(max_examples=1_000)
def test_the_quick_look_for_contacts_misses_none(pieces):
    text = "".join(pieces)
    assert contacts(text) == tuple(token.strip() for token in tokenize(text) if is_contact(token))


@pytest.mark.parametrize(
    "contact",
    [
        "help@example.com",
        "first.last+tag@mail.example.co.uk",
        "https://example.com/help?topic=sync&lang=en#top",
        "www.example.org",
        "WWW.EXAMPLE.ORG",
        "http://10.0.0.1",
        "example.com/contact",
        "example.com",
        "+91 80 5550 0199",
        "(212) 555-0199",
        "1-800-555-0199",
    ],
)
def test_a_contact_is_one_token(contact):
    assert tokenize(f"Try {contact}. Bye") == ["Try", f" {contact}", ".", " Bye"]
    assert contacts(f'("{contact}")') == (contact,)


@pytest.mark.parametrize(
    "text", ["Thanks.please write", "version 3.1.1", "9 to 5", "on 2025-03-04"]
)
def test_prose_has_no_contacts(text):
    assert contacts(text) == ()


def test_spellings_of_one_contact_share_a_key():
    assert contact_key("https://www.Example.com/help/") == contact_key("example.com/help")
    assert contact_key("(212) 555-0199") == contact_key("212.555.0199")


def test_unspaced_scripts_split_into_characters_and_emoji_stay_whole():
    assert tokenize("Appは便利👩‍👩‍👧") == ["App", "は", "便", "利", "👩‍👩‍👧"]
    assert words("DON’T 便利 👍🏽") == ["dont", "便", "利", "👍"]


def test_a_link_or_an_abbreviation_ends_no_sentence():
    text = "See example.com/a.b, e.g. at 9 a.m. today. Thanks!\nBye"
    assert sentences(text) == ("See example.com/a.b, e.g. at 9 a.m. today.", " Thanks!", "\nBye")
