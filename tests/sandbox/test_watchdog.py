"""The verdict does not wait for a large sandbox to be removed."""

import os

from oloproof_action.sandbox import watchdog


def test_a_slow_removal_goes_on_after_the_sandbox_is_closed(tmp_path, monkeypatch):
    home, go_on = tmp_path / "home", tmp_path / "go-on"
    (home / "node_modules").mkdir(parents=True)
    os.mkfifo(go_on)
    held_up = watchdog._SCRIPT.replace("command -p rm", f"read -r line <'{go_on}'; command -p rm", 1)
    monkeypatch.setattr(watchdog, "_SCRIPT", held_up)
    monkeypatch.setattr(watchdog, "_REMOVAL_WAIT_S", 0.01)
    dog = watchdog.Watchdog(home)
    dog.close()
    assert home.exists()
    go_on.write_text("\n")
    dog._process.wait(10)
    assert not home.exists()
