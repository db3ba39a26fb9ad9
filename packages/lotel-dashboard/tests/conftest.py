import time

import pytest
from starlette.testclient import TestClient

from lotel.core import Recorder
from lotel.core.record import timestamp
from lotel.dashboard.app import create_app
from lotel.stats import Reader

TOKEN = "a-token-for-these-tests"


@pytest.fixture
def client(store):
    """A client that has the token."""
    headers = {"authorization": f"Bearer {TOKEN}"}
    with Reader(store) as reader, TestClient(create_app(reader, TOKEN), "http://127.0.0.1", headers=headers) as client:
        yield client


@pytest.fixture
def get(client):
    def json(path, **parameters):
        response = client.get(path, params=parameters)
        assert response.status_code == 200, response.text
        return response.json()

    return json


@pytest.fixture
def write(store):
    """Write a record from `ago` seconds back: a successful tool call, unless `kind` says otherwise."""
    recorder, now = Recorder(store), time.time()

    def record(ago=0, **fields):
        call = {} if "kind" in fields else {"kind": "tool", "tool": "search", "outcome": "ok", "truncated": False}
        recorder.write({"ts": timestamp(now - ago), "runtime": "claude", "source": "hook", **call, **fields})

    return record
