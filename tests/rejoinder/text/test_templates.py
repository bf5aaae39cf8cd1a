import pytest
from hypothesis import given
from hypothesis import strategies as st

from rejoinder.text.names import first_name
from rejoinder.text.slots import fill
from rejoinder.text.templates import to_template


@pytest.mark.parametrize(
    ("reply", "author", "template"),
    [
        ("Hi Maria, thanks!", "maria lopez", "Hi {name}, thanks!"),
        ("Dear Mr. Tom Baker, thanks!", "Tom Baker", "Dear {name}, thanks!"),
        ("Thanks, Miss Holm!", "Mrs Holm", "Thanks, {name}!"),
        ("Merci beaucoup Madame Holm.", "Anna Holm", "Merci beaucoup {name}."),
        ("Sorry for the problems Anna.", "Anna Holm", "Sorry for the problems {name}."),
        ("Hello zed_99! Thanks.", "zed_99", "Hello {name}! Thanks."),
        ("Hi Oliver, thanks!", "A Google user", "Hi {name}, thanks!"),
        ("Glad it helps, Priya!", "someone else", "Glad it helps, {name}!"),
        ("Thank you Joan for writing.", "", "Thank you {name} for writing."),
        ("Oliver: we hear you.", "", "{name}: we hear you."),
        ("Liebe Anna, danke!", "Anna K", "Hallo {name}, danke!"),
        ("Dear Acme, thanks!", "Acme Jones", "Dear {name}, thanks!"),
        ("Hi, Acme, like all apps, needs storage.", "", "Hi, Acme, like all apps, needs storage."),
        ("Hi there, thanks!", "Tom", "Hi there, thanks!"),
        ("Hi, good catch, we will look.", "Tom", "Hi, good catch, we will look."),
        ("We will look.", "Will Smith", "We will look."),
        ("Thanks for choosing Acme!", "Acme Fan", "Thanks for choosing Acme!"),
        ("We can help. ^JK", "", "We can help."),
        ("We can help. - TS.", "", "We can help."),
        ("We can help.\n\n-Oliver", "", "We can help."),
        ("We can help. Cheers,\nOliver", "", "We can help. Cheers"),
        ("We can help. Thanks, Mia - Team Acme", "", "We can help. Thanks, Team Acme"),
        ("We can help. - Acme Team", "", "We can help. - Acme Team"),
        ("Sorry. Your ticket is #481516. Bye.", "", "Sorry. Bye."),
        ('"Tom &amp; co\u200b  say\r\n\r\nhi"', "", "Tom & co say\nhi"),
    ],
)
def test_what_belongs_to_one_conversation_goes(reply, author, template):
    assert to_template(reply, author, own_words={"acme"}) == template


@pytest.mark.parametrize(
    ("author", "name"),
    [
        ("maria lopez", "Maria"),
        ("JOHN", "John"),
        ("Prof. Anna Weber", "Anna"),
        ("Thandeka Dlamini", "Thandeka"),
        ("Иван Петров", "Иван"),
        *((author, None) for author in ("", "A Google user", "Pengguna Google", "xX_99")),
        *((author, None) for author in ("The Gamer", "Angry Customer", "Rose Garden Flower Shop")),
        *((author, None) for author in ("tom@example.com", "555-0100", "🎉", "Fuckface Jones")),
        *((author, None) for author in ("qwrtzp lkj", "zorblax", "J Smith", "{name}", "<b>Tom")),
    ],
)
def test_only_a_first_name_is_greeted(author, name):
    assert first_name(author) == name


@pytest.mark.parametrize(
    ("template", "nameless"),
    [
        ("Hi {name}, thanks!", "Hi there, thanks!"),
        ("Dear {name}, thanks!", "Hello, thanks!"),
        ("Hallo {name},\ndanke!", "Hallo,\ndanke!"),
        ("{name}, thanks for writing.", "Thanks for writing."),
        ("Thanks, {name}! Enjoy.", "Thanks! Enjoy."),
        ("Thank you {name} for writing.", "Thank you for writing."),
        ("{name}様、ありがとうございます。", "ありがとうございます。"),
    ],
)
def test_a_reply_reads_well_with_or_without_a_name(template, nameless):
    assert fill(template, "A Google user") == nameless
    assert fill(template, "maria lopez") == template.replace("{name}", "Maria")


def test_a_closing_never_dangles():
    template = to_template("Safe travels. Regards, Oliver", "")
    assert fill(template, "") == "Safe travels."
    assert fill(template, "", signature="Sam") == "Safe travels. Regards, Sam"
    assert fill("We wish you the best", "") == "We wish you the best"


def test_signature_and_other_slots():
    assert fill("Enjoy {app}.", "", app="Acme", signature="– Sam") == "Enjoy Acme. – Sam"
    assert fill("Enjoy.", "", signature="\nThe team") == "Enjoy.\nThe team"
    assert fill("Enjoy. The team", "", signature="The team") == "Enjoy. The team"
    assert fill("Write to {contact}.", "", contact="") == "Write to {contact}."


@given(st.text(), st.text())
def test_no_name_slot_survives_and_only_letters_come_from_the_author(reply, author):
    assert "{name}" not in fill(to_template(f"Hi Tom, {reply}", "Tom"), author)
    assert (first_name(author) or "x").replace("-", "").isalpha()
