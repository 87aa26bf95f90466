"""The generated sections of a page, each between a comment that names its command and `END`."""

from __future__ import annotations

from pathlib import Path

DOCS = Path(__file__).parent.parent / "docs"
END = "<!-- End -->"


def _parts(page: Path, command: str) -> tuple[str, str, str]:
    start = f"<!-- Written by {command} -->"
    before, _, rest = page.read_text(encoding="utf-8").partition(start)
    section, found, after = rest.partition(END)
    if not found:
        raise ValueError(f"{page} has no section from {start} to {END}")
    return before + start, section, END + after


def read(page: Path, command: str) -> str:
    return _parts(page, command)[1].strip()


def write(page: Path, command: str, text: str) -> None:
    before, _, after = _parts(page, command)
    page.write_text(f"{before}\n\n{text.strip()}\n\n{after}", encoding="utf-8")
