"""Text and JSON files, as editors save them."""

import json
from pathlib import Path
from typing import Any

from btrsuper.errors import InputError

LARGEST_FILE_BYTES = 200_000_000
JSON_LINES = (".jsonl", ".ndjson")


def read_text(path: Path) -> str:
    """UTF-8, UTF-16 with a byte order mark, or Windows-1252, also where one was mistaken for another on the way."""
    import ftfy

    if not path.is_file():
        raise InputError(f"{path} is not a file; check the path.")
    if path.stat().st_size > LARGEST_FILE_BYTES:
        raise InputError(f"{path} is larger than {LARGEST_FILE_BYTES // 10**6} MB; split it.")
    try:
        text, _ = ftfy.guess_bytes(path.read_bytes())
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is cut short or is not plain text; save it as UTF-8 text.") from error
    if "\0" in text or text.startswith(("%PDF", "{\\rtf", "PK\x03\x04")):
        raise InputError(f"{path} is not plain text; save it as UTF-8 text.")
    text = ftfy.fix_text(  # a wrong encoding and a terminal's colour codes; the rest stays as it was typed
        text,
        normalization=None,
        unescape_html=False,
        uncurl_quotes=False,
        fix_latin_ligatures=False,
        fix_character_width=False,
        fix_line_breaks=False,
        remove_control_chars=False,
    )
    return text.removeprefix("\ufeff").replace("\r\n", "\n").replace("\r", "\n")


def read_json(path: Path) -> Any:
    """The file's value or, of JSON Lines, the list of them. A key that comes twice is refused: one would be lost."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise InputError(f"{path} has {key!r} twice; keep one of them.")
            found[key] = value
        return found

    text = read_text(path)
    try:
        if path.suffix.lower() in JSON_LINES:
            return [json.loads(line, object_pairs_hook=unique) for line in text.split("\n") if line.strip()]
        return json.loads(text, object_pairs_hook=unique)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}); repair it or export it again.") from error
