"""BTReport's metadata.json, which may lie in a study's folder."""

import json
from pathlib import Path

from btrsuper.errors import InputError
from btrsuper.formats.tables import column_key, is_missing
from btrsuper.language.parsing import read_text

ABOUT = {
    "age": ("age", "age_years", "age_at_diagnosis", "patient_age"),
    "sex": ("sex", "gender", "patient_sex"),
    "idh": ("idh", "idh_status", "idh1", "idh1_status"),
    "mgmt": ("mgmt", "mgmt_status"),
}


def read_metadata(study: Path | None) -> tuple[dict[str, str], str]:
    """What it says of the patient, and the radiologist's report. Its other keys are passed over."""
    if study is None or not (path := study / "metadata.json").is_file():
        return {}, ""
    try:
        fields = {column_key(key): value for key, value in json.loads(read_text(path)).items()}
    except (json.JSONDecodeError, AttributeError, RecursionError) as error:
        raise InputError(f"{path} is not a JSON object; correct or remove it.") from error
    texts = {
        key: text
        for key, value in fields.items()
        if isinstance(value, str | int | float)
        if not is_missing(text := f"{value:g}" if isinstance(value, float) else str(value).strip())
    }
    about = {field: texts[name] for field, names in ABOUT.items() for name in reversed(names) if name in texts}
    return about, texts.get("clinical_report", "")
