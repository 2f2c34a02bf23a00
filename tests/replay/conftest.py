import pytest

from support.replaying import Model


@pytest.fixture
def model():
    with Model() as model:
        yield model
