import json
from pathlib import Path

import pytest

from transcal_core import load

FIXTURES = Path(__file__).parent / "fixtures"


@pytest.fixture(scope="session")
def fixtures():
    return FIXTURES


@pytest.fixture(scope="session")
def golden():
    return json.loads((FIXTURES / "golden.json").read_text())


@pytest.fixture
def clean():
    return load(FIXTURES / "clean.npz")
