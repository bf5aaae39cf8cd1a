import pytest

from rejoinder.text.placeholders import placeholders

LEFT_IN = (
    "{Name} | {order number} | {ticket-id} | {versión} | {{name}} | {{ user.first_name }} | {0}"
    " | ｛名前｝ | ${name} | {name | name} | [Name] | [Your Name] | [customer's name] | [App Name]"
    " | [insert link here] | [ORDER_ID] | [order number] | [support email] | [[name]] | ［Name］"
    " | <name> | <<First Name>> | %s | %1$s | %d | %@ | %(name)s | %NAME% | $name | *|FNAME|*"
    " | #NAME# | __NAME__ | {}"
)


@pytest.mark.parametrize("placeholder", LEFT_IN.split(" | "))
def test_a_placeholder_is_found_whole(placeholder):
    assert placeholders(f"Sorry about {placeholder}, and thanks.") == [placeholder]


@pytest.mark.parametrize("placeholder", ["[Reviewer]", "[friend]", "(name)"])
def test_more_counts_as_one_after_a_greeting(placeholder):
    assert placeholders(f"Hi {placeholder}, thanks!") == [placeholder]


@pytest.mark.parametrize(
    "text",
    [
        "Sorry :-{ but it is mended now :-} {^_^} {o_o} <3 :] :{}",
        "Tap [Settings] > [Account] > [Change name], then [OK] or 【設定】. See [1] [sic].",
        "Write to <help@example.com> (with your order number), or use this [link](https://a.com).",
        "It is 50% off, 100%safe, $5 or US$ 4, and we're #1 #thankyou",
        "https://example.com/a%20b%d0%9f%2Fdef%20?x=%E2%9C%93#name",
    ],
)
def test_faces_buttons_prices_and_links_are_not(text):
    assert placeholders(text) == []
