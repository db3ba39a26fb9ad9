"""Installing for Gemini CLI."""

import json

import pytest

from lotel.core.setup.status import status


@pytest.fixture
def gemini_home(tmp_path, monkeypatch):
    monkeypatch.setenv("GEMINI_CLI_HOME", str(tmp_path))
    (tmp_path / ".gemini").mkdir()
    (tmp_path / "work" / "app").mkdir(parents=True)
    monkeypatch.chdir(tmp_path / "work" / "app")
    return tmp_path / ".gemini"


def problems():
    return [problem.what for runtime in status().runtimes if runtime.name == "gemini" for problem in runtime.problems]


def test_comments_stay_and_no_event_fires_per_chunk(lotel, gemini_home):
    path = gemini_home / "settings.json"
    mine = '{\n  // dark\n  "ui": {"theme": "x"}\n}\n'
    path.write_text(mine)

    assert "folders that you trust" in lotel("install", "gemini").stdout

    hooks = json.loads(path.read_text().replace("  // dark\n", "", 1))["hooks"]
    assert hooks["AfterTool"][0]["hooks"][0]["timeout"] >= 1000, "it is in milliseconds"
    assert "AfterModel" not in hooks
    assert [file.name for file in gemini_home.iterdir()] == ["settings.json"]
    lotel("uninstall", "gemini")
    assert path.read_text() == mine


@pytest.mark.parametrize(
    ("scope", "rules", "trusted"),
    [
        ("user", {}, False),
        ("user", {"elsewhere": "TRUST_FOLDER"}, True),
        ("user", {"work": "TRUST_FOLDER", "work/app": "DO_NOT_TRUST"}, False),
        ("project", {"elsewhere": "TRUST_FOLDER"}, False),
        ("project", {"work/sibling": "TRUST_PARENT"}, True),
    ],
)
def test_folder_trust_is_reported(lotel, gemini_home, scope, rules, trusted):
    rules = {str(gemini_home.parent / name): level for name, level in rules.items()}
    (gemini_home / "trustedFolders.json").write_text(json.dumps(rules))

    lotel("install", "gemini", "--scope", scope)

    assert ["does not trust" in problem for problem in problems()] == ([] if trusted else [True])


def test_switches_are_reported(lotel, gemini_home):
    switches = {
        "hooksConfig": {"enabled": False, "disabled": ["lotel"]},
        "security": {"folderTrust": {"enabled": False}},
    }
    (gemini_home / "settings.json").write_text(json.dumps(switches))
    lotel("install", "gemini")

    everything, ours = problems()

    assert "hooksConfig.enabled" in everything
    assert "hooksConfig.disabled" in ours
