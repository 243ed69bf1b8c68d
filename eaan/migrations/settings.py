"""Settings, as runs and studies stored them."""

from typing import Any

# A switch of format 1: the setting that replaced it, and its value for on and for off.
SWITCHES = {"cosine_attention": ("attention", "cosine", "gated"), "open_fusion": ("fusion", "skip", "tanh")}


def settings_from_format_1(settings: dict[str, Any]) -> dict[str, Any]:
    """Format 1 chose the attention and the fusion by a switch."""
    migrated = {name: value for name, value in settings.items() if name not in SWITCHES}
    for switch, (name, on, off) in SWITCHES.items():
        if switch in settings:
            migrated[name] = on if settings[switch] else off
    return migrated
