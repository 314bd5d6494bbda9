import numpy as np
import pandas as pd
import pytest

FIELDS = [
    f"{split}_{kind}"
    for split in ("source_train", "source_val", "target")
    for kind in ("logits", "labels", "features")
]


@pytest.fixture(scope="session")
def inputs(fixtures):
    return fixtures / "inputs"


@pytest.fixture
def arrays(inputs):
    with np.load(inputs / "clean.npz") as file:
        return dict(file)


@pytest.fixture
def table(inputs):
    return pd.read_csv(inputs / "clean.csv")


@pytest.fixture(scope="session")
def same():
    """Assert that data holds these arrays, and no others."""

    def check(data, arrays, without=()):
        for key in FIELDS:
            if key not in arrays or any(word in key for word in without):
                assert getattr(data, key) is None, key
            else:
                np.testing.assert_allclose(getattr(data, key), arrays[key], 1e-6, err_msg=key)

    return check
