import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def reference():
    """The folder of public data sets and R's values for them."""
    folder = os.environ.get("FASTBIN_REFERENCE_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("FASTBIN_REFERENCE_DATA does not name the reference data")
    return Path(folder)
