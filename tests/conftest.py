import json
import os
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data beside the checkout. CI requires it; elsewhere its tests are skipped."""
    if not (SHARED / "data").is_dir():
        if os.environ.get("CONJOINT_REQUIRE_SHARED"):
            pytest.fail(f"The outside data is missing from {SHARED}.")
        pytest.skip("needs the outside data in ../shared")
    return SHARED


@pytest.fixture(scope="session")
def worked(shared):
    return json.loads((shared / "sources" / "worked_examples.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="session")
def references(shared):
    return json.loads((shared / "data" / "references.json").read_text(encoding="utf-8"))
