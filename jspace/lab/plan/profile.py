"""The plans that ship with the package."""

from importlib import resources

PROFILES = (
    "workspace_smoke",
    "demo",
    "cpu_discovery",
    "cpu_confirmatory",
    "carry_discovery",
    "carry_confirmatory",
)


def profile_text(name: str) -> bytes:
    text = (resources.files(__package__) / "profiles" / f"{name}.toml").read_bytes()
    return text.replace(b"\r\n", b"\n")  # the same seal from a Windows checkout
