"""What PyInstaller needs to pack a program that uses this package. It finds this by an entry point."""

from pathlib import Path


def hook_folders() -> list[str]:
    return [str(Path(__file__).parent)]
