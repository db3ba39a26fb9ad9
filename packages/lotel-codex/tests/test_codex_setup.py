"""Installing for Codex CLI, whose trust in a hook hangs on its text and its position."""

import json

import pytest

from lotel.adapters.codex import setup
from lotel.core.setup.status import status

MINE = {"hooks": [{"type": "command", "command": "mine"}]}


@pytest.fixture
def codex_home(tmp_path, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    return tmp_path


def problems():
    return [problem.what for runtime in status().runtimes if runtime.name == "codex" for problem in runtime.problems]


def trust(path, extra=""):
    """What Codex writes when the user trusts every hook."""
    lines = []
    for event, groups in json.loads(path.read_text())["hooks"].items():
        name = "".join(f"_{letter.lower()}" if letter.isupper() else letter for letter in event)[1:]
        for index, group in enumerate(groups):
            lines.append(f"[hooks.state.'{path}:{name}:{index}:0']")
            lines.append(f"trusted_hash = '{setup._trust_hash(name, group['hooks'][0])}'\n{extra}")
    return "\n".join(lines)


def test_trust_is_asked_for_never_granted_and_lost_on_a_change(lotel, codex_home):
    config = codex_home / "config.toml"
    assert "until you trust them" in lotel("install", "codex").stdout
    assert not config.exists()
    assert "not trusted" in problems()[0]

    config.write_text(trust(codex_home / "hooks.json"))
    assert "trust" not in lotel("install", "codex").stdout
    assert problems() == []

    assert "no longer trusts" in lotel("install", "codex", "--capture", "preview").stdout
    assert "not trusted" in problems()[0]


def test_neighbours_keep_their_place_or_the_user_is_told(lotel, codex_home):
    path = codex_home / "hooks.json"
    path.write_text(json.dumps({"hooks": {"Stop": [MINE]}}))
    lotel("install", "codex")
    hooks = json.loads(path.read_text())["hooks"]
    assert hooks["Stop"][0] == MINE
    assert hooks["SessionEnd"][0]["hooks"][0]["timeout"] <= 3
    assert "moved up" not in lotel("uninstall", "codex").stdout

    hooks["Stop"].append(MINE)
    path.write_text(json.dumps({"hooks": hooks}))

    assert "moved up" in lotel("uninstall", "codex").stdout


def test_switches_are_reported(lotel, codex_home):
    path = codex_home / "hooks.json"
    path.write_text('{"version": 1}')
    lotel("install", "codex")
    (codex_home / "config.toml").write_text("features.hooks = false\n" + trust(path, "enabled = false"))

    feature, key, disabled = problems()

    assert "features.hooks" in feature
    assert "'version'" in key
    assert "switched off" in disabled


def test_byte_order_mark_is_named_since_codex_would_ignore_the_file(lotel, codex_home):
    path = codex_home / "hooks.json"
    lotel("install", "codex")
    path.write_text(path.read_text(), encoding="utf-8-sig")

    assert "byte order mark" in problems()[0]
    assert "byte order mark" in lotel("install", "codex", status=1).stderr
    lotel("uninstall", "codex")
    assert "launch.py" not in path.read_text(encoding="utf-8")


def test_project_must_be_trusted_too(lotel, codex_home):
    lotel("install", "codex", "--scope", "project")
    trusted = trust(codex_home / ".codex" / "hooks.json")
    (codex_home / "config.toml").write_text(trusted)
    assert problems() == [f"Codex does not trust the project {codex_home}."]

    (codex_home / "config.toml").write_text(f"{trusted}\n[projects.'{codex_home}']\ntrust_level = 'trusted'")
    assert problems() == []
