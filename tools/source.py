"""Publish the book's source, as an archive that depends only on the files and their edition."""

import gzip
import io
import tarfile
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

ARCHIVE = Path("downloads/counted-twice-source.tar.gz")  # _quarto.yml links to it too

# Named by kind, so that a table or a note left lying in the folder is not published.
PATTERNS = {
    ".": "README.md CONTRIBUTING.md CHANGELOG.md CITATION.cff LICENSE .gitattributes .gitignore "
    ".python-version _quarto.yml pins.yml index.qmd references.bib requirements.txt "
    "pyproject.toml build.py",
    ".ci": "*",
    ".github": "**/*.yml",
    "benchmarks": "*.json",
    "chapters": "*.qmd support/**/*.py",
    "docs": "*.md *.png",
    "labs": "*.py",
    "nbcode": "**/*.py **/*.html **/*.jinja data/*.csv data/*.toml",
    "tests": "**/*.py **/*.js storage/version-*/*",
    "theme": "*.css *.scss *.js *.lua *.typ *.html",
    "tools": "**/*.py",
}


def files(*folders: str) -> list[Path]:
    """The source files in these folders, or in all of them."""
    found = (
        file
        for folder in folders or PATTERNS
        for pattern in PATTERNS[folder].split()
        for file in Path(folder).glob(pattern)
    )
    return sorted(found, key=Path.as_posix)


def publish(book: Path, edition: dict[str, Any]) -> None:
    # A book that is built from the archive takes its date from these files.
    day = datetime(edition["year"], edition["month"], edition["day"], tzinfo=UTC)
    with tarfile.open(fileobj=(packed := io.BytesIO()), mode="w") as archive:
        for file in files():
            content = file.read_bytes()
            entry = tarfile.TarInfo(f"counted-twice-{edition['version']}/{file.as_posix()}")
            entry.size, entry.mtime = len(content), int(day.timestamp())
            entry.mode = 0o755 if content.startswith(b"#!") else 0o644
            archive.addfile(entry, io.BytesIO(content))
    (book / ARCHIVE).write_bytes(gzip.compress(packed.getvalue(), compresslevel=6, mtime=0))
