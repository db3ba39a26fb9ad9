import json
from pathlib import Path

import pytest

from lotel.core.testing import CHECKS, Contract

PAYLOADS = [json.loads(line) for line in Path(__file__).with_name("hooks.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("check", CHECKS)
def test_contract(check, tmp_path):
    check(Contract("acme", PAYLOADS, home=tmp_path))
