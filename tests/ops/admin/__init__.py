import pytest

on_both_databases = pytest.mark.parametrize("site", ["sqlite", "postgres"], indirect=True)
