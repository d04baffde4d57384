"""Who was scanned and when, from DICOM attributes however they are looked up."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import datetime
from typing import Any


def patient_from(attribute: Callable[[str], str]) -> dict[str, Any]:
    """The fields of the result's Patient that are known. `attribute` gives a keyword's value, or ""."""
    name = " ".join(attribute("PatientName").replace("^", " ").split())
    identifier = attribute("PatientID")
    about: dict[str, Any] = {"name": f"{name} ({identifier})" if name and identifier else name or identifier}
    about["sex"] = attribute("PatientSex")
    age = int(years[1]) if (years := re.fullmatch(r"(\d+)Y", attribute("PatientAge"))) else 0
    with suppress(ValueError):
        date = datetime.strptime(attribute("StudyDate"), "%Y%m%d").date()
        about["study_date"] = date.isoformat()
        born = datetime.strptime(attribute("PatientBirthDate"), "%Y%m%d").date()
        age = age or date.year - born.year - ((date.month, date.day) < (born.month, born.day))
    about["age"] = age if 0 < age < 120 else None  # anonymisers invent birth dates
    return {key: value for key, value in about.items() if value}
