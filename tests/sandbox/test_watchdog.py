"""The verdict does not wait for a large sandbox to be removed."""

import os

from oloproof_action.sandbox import processes


def test_a_slow_removal_goes_on_after_the_sandbox_is_closed(tmp_path, monkeypatch):
    home, go_on = tmp_path / "home", tmp_path / "go-on"
    (home / "node_modules").mkdir(parents=True)
    os.mkfifo(go_on)
    held_up = processes._WATCHDOG_SCRIPT.replace(
        "command -p rm", f"read -r line <'{go_on}'; command -p rm", 1
    )
    monkeypatch.setattr(processes, "_WATCHDOG_SCRIPT", held_up)
    monkeypatch.setattr(processes, "_REMOVAL_WAIT_S", 0.01)
    dog = processes.Watchdog(home)
    dog.close()
    assert home.exists()
    go_on.write_text("\n")
    dog._process.wait(10)
    assert not home.exists()
