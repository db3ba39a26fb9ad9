"""A real disk that fills, turns read-only or loses the store, under a Recorder and a wrapped server."""

import os
import shutil
import subprocess
import sys

import pytest

from lotel.core import Recorder
from lotel.stats import Reader

INSIDE = "LOTEL_TEST_OWN_MOUNTS"
own_mounts = pytest.mark.skipif(INSIDE not in os.environ, reason="runs in the namespace of the test above")


@pytest.mark.skipif(INSIDE in os.environ, reason="is the way in")
def test_in_a_mount_namespace_of_its_own():
    command = ["unshare", "--map-root-user", "--mount", sys.executable, "-m", "pytest", "-q", __file__]
    result = subprocess.run(command, env=os.environ | {INSIDE: "1"}, capture_output=True, text=True, check=False)

    assert result.returncode == 0, result.stdout + result.stderr
    assert "6 passed" in result.stdout


@pytest.fixture
def disk(tmp_path):
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=4m", "tmpfs", tmp_path], check=True)
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


@pytest.fixture(params=["metadata", "calls"])
def start_hosts(request, disk, wrapped):
    """Start both kinds of host. Returns a function that makes 100 calls on each, none of which may fail."""

    def start():
        recorder = Recorder(disk / "store", capture=request.param)
        server = wrapped("--dir", disk / "store", "--capture", request.param)

        def call():
            for _ in range(100):
                with recorder.tool("search", {"query": "x"}):
                    server.call()

        return call

    return start


def recorded(disk):
    return sum(tool.calls for tool in Reader(disk / "store", cache=False).summary().tools)


def assert_recording_resumes(disk, call, lotel):
    before = recorded(disk)
    call()
    assert recorded(disk) == before + 200
    if (disk / "store" / "audit").exists():
        lotel("audit", "verify", "--dir", disk / "store")


@own_mounts
def test_a_full_disk_then_space_again(disk, start_hosts, lotel):
    call = start_hosts()
    call()
    with pytest.raises(OSError, match="No space"):
        (disk / "filler").write_bytes(bytes(5_000_000))
    call()
    assert 200 <= recorded(disk) < 400
    (disk / "filler").unlink()

    assert_recording_resumes(disk, call, lotel)


@own_mounts
def test_a_read_only_store_then_a_writable_one(disk, start_hosts, lotel):
    subprocess.run(["mount", "-o", "remount,bind,ro", disk], check=True)
    call = start_hosts()
    call()
    assert "writ" in lotel("status", "--dir", disk / "store", status=None).stdout
    subprocess.run(["mount", "-o", "remount,bind,rw", disk], check=True)

    assert_recording_resumes(disk, call, lotel)


@own_mounts
def test_a_deleted_store(disk, start_hosts, lotel):
    call = start_hosts()
    call()
    shutil.rmtree(disk / "store")

    assert_recording_resumes(disk, call, lotel)
