import pytest


@pytest.fixture(autouse=True)
def always_in_an_empty_folder(in_an_empty_folder):
    pass
