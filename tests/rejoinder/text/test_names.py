import pytest

from rejoinder.text.slots import fill


def greeting(author):
    return fill("Hi {name}", author).removeprefix("Hi ")


@pytest.mark.parametrize(
    "author",
    [
        # A title and a family name, which may be a given name too
        *("Mrs Holm", "mrs. holm", "MR JAMES", "Dr. Thomas", "Mx Taylor", "Prof. Dr. Martin"),
        *("Frau Holm", "Herrn Werner", "Mme Bernard", "Sig. Bruno", "Bapak Santoso", "Smt Sharma"),
        *("Señorita Alonso", "Senhora Duarte", "Госпожа Иванова", "Mr and Mrs Holm", "Mrs"),
        *("MrsHolm Jensen", "Mrs.Holm", "James Sir", "Martin Family", "Dona Maria", "Don García"),
        # Two family names
        *("Sr. Martín López", "Mrs Lindqvist Jensen", "Mr Scott Jr"),
        # Initials
        *("Mrs A. Holm", "Dr J R Thomas", "Mr James T.", "Dr. Thomas MD", "A. James", "JK Martin"),
        # The family name first
        *("Holm, Anna", "James, Anna", "Thomas, J.", "Martin Lopez, Ana", "Holm, Mrs"),
        *("MARTIN Sophie", "Holm Anna", "Lindqvist Anna"),
    ],
)
def test_nobody_is_greeted_by_a_bare_title_or_family_name(author):
    assert greeting(author) == "there"


@pytest.mark.parametrize(
    ("author", "name"),
    [
        *(
            (author, "Anna")
            for author in ("Mrs Anna Holm", "Frau Dr. med. Anna K. Holm", "Anna H.")
        ),
        *((author, "Anna") for author in ("Anna Holm, Ph.D.", "Anna Holm,", "Anna Maria", "anna")),
        *((author, "John") for author in ("Mr John Smith", "John Smith, Sr.")),
        ("Mme Sophie Martin", "Sophie"),
        ("Sra. Lucía García", "Lucía"),
        ("Arjun K", "Arjun"),
        ("James Martin", "James"),
        ("Marie Charlotte", "Marie"),
        ("Drew Miller", "Drew"),
    ],
)
def test_a_first_name_is_found_among_titles_and_initials(author, name):
    assert greeting(author) == name
