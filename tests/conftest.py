import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of public data sets, which is no part of this repository."""
    folder = os.environ.get("FACEFACTOR_DATA")
    if not folder:
        pytest.skip("needs real faces: set FACEFACTOR_DATA to the folder of data sets")
    return Path(folder)
