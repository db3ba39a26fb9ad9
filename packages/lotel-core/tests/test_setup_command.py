"""The installed command reaches Python word for word, can be read back, and never fails."""

import json
import os
import re
import subprocess
import sys
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from lotel.core.setup import Hook, SetupError, command
from lotel.core.setup.command import find_hooks

HOOK = Hook("demo", "/gone/python", "/gone/lotel/core/hooks/launch.py", os.path.abspath("/store"))
AWKWARD = 'it\'s a "$HOME" ${x} `id` \\ é >/dev/null ;'
posix = pytest.mark.skipif(os.name == "nt", reason="needs a POSIX shell")


def run(line):
    result = subprocess.run(["sh", "-c", line], capture_output=True, text=True, check=False, input="")
    return result.returncode, result.stdout, result.stderr


@posix
def test_awkward_paths_arrive_unchanged(tmp_path):
    launcher = tmp_path / AWKWARD / "lotel/core/hooks/launch.py"
    launcher.parent.mkdir(parents=True)
    launcher.write_text("import json, sys; json.dump(sys.argv[1:], open(sys.argv[0] + '.out', 'w')); print('noise')")
    line = replace(HOOK, python=sys.executable, launcher=str(launcher), principal=AWKWARD).shell("Stop")

    assert run(line) == (0, "", "")
    seen = json.loads(launcher.with_name("launch.py.out").read_text())
    assert seen == ["demo", "Stop", "--dir", "/store", "--principal", AWKWARD]
    assert not re.search(r"\$[\w{]", line), "a runtime would expand this"


@posix
@pytest.mark.parametrize("python", ["/gone/python", sys.executable])
def test_harmless_once_lotel_is_deleted(python):
    hook = replace(HOOK, python=python)

    assert run(hook.shell()) == (0, "", "")
    assert run(hook.shell(reply="{}")) == (0, "{}\n", "")


@given(
    principal=st.text(min_size=1) | st.sampled_from([AWKWARD, "a >nul b", "\u2019'", " 2>&1 | "]),
    form=st.sampled_from(["sh", "powershell", "cmd"]),
    reply=st.sampled_from(["", "{}"]),
)
def test_settings_can_be_read_back(principal, form, reply):
    hook = replace(HOOK, capture="full", keep="20000", principal=principal, path="/adapter")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(command, "WINDOWS", form != "sh")
        try:
            line = hook.shell("Stop", reply=reply, windows=form)
        except SetupError:
            assert form != "sh"
            return

    for handler in ({"command": line}, {"command": hook.argv()}, {"executable": "/bin/sh", "args": ["-c", line]}):
        assert list(find_hooks([handler], "demo")) == [((0,), hook)]


def test_windows_refuses_what_it_cannot_quote(monkeypatch):
    monkeypatch.setattr(command, "WINDOWS", True)

    with pytest.raises(SetupError, match="cannot hold the ' '"):
        replace(HOOK, python=r"C:\Program Files\python.exe").shell(windows="cmd")
