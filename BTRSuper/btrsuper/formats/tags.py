"""How a scan was acquired, as its DICOM header or the sidecar that dcm2niix wrote for it says."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from btrsuper.errors import InputError
from btrsuper.formats.identity import patient_from
from btrsuper.formats.recognition import says
from btrsuper.formats.sources import stem_of
from btrsuper.formats.text import read_text

if TYPE_CHECKING:
    from btrsuper.formats.dicom_series import Series

_NO_AGENT = r"^(no|none|n a|nil|0|non|nein|keine?|ohne|without|sans|sin|senza|sem|geen|nessuno|ninguno|aucun|nativ)"
LONGEST_ECHO_S, LONGEST_REPETITION_S = 1.5, 30  # a sidecar with more was written in milliseconds


@dataclass(frozen=True)
class Tags:
    """A time that is not given is 0. `image_type` and `technique` are DICOM's ImageType and ScanningSequence."""

    description: str = ""
    number: int | None = None
    image_type: tuple[str, ...] = ()
    technique: tuple[str, ...] = ()
    echo_ms: float = 0.0
    repetition_ms: float = 0.0
    inversion_ms: float = 0.0
    agent: bool = False  # whether contrast is recorded
    is_ct: bool = False
    kernel: str = ""
    patient: dict[str, Any] = field(default_factory=dict)  # in the fields of the result's Patient
    study_uid: str = ""


def series_tags(series: "Series") -> Tags:
    frame, number = series.first, series.first.text("SeriesNumber")
    technique = list(frame.values("ScanningSequence"))
    if frame.text("EchoPulseSequence") == "GRADIENT":
        technique.append("GR")
    if frame.text("EchoPlanarPulseSequence") == "YES":
        technique.append("EP")
    agent = _is_agent(frame.text("ContrastBolusAgent")) or bool(frame.header.get("ContrastBolusAgentSequence"))
    return Tags(
        description=series.description,
        number=int(number) if number.isdecimal() else None,
        image_type=(*frame.values("ImageType"), *frame.values("ComplexImageComponent"), *frame.siemens_type),
        technique=tuple(technique),
        echo_ms=frame.number("EchoTime"),
        repetition_ms=frame.number("RepetitionTime"),
        inversion_ms=frame.number("InversionTime"),
        agent=agent and frame.text("ContrastBolusAgentAdministered") != "NO",
        is_ct=series.is_ct,
        kernel=frame.text("ConvolutionKernel"),
        patient=series.patient,
        study_uid=frame.text("StudyInstanceUID"),
    )


def sidecar_tags(image: Path) -> Tags | None:
    """From the JSON file of the same name, if there is one and it is about the acquisition."""
    path = image.with_name(f"{stem_of(image)}.json")
    if not path.is_file() or not path.stat().st_size:
        return None
    try:
        fields = json.loads(read_text(path), strict=False)  # converters copy a tag's bytes as they are
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON ({error}); repair or remove it.") from error
    if not isinstance(fields, dict) or not fields.keys() & {"Modality", "EchoTime", "SeriesDescription", "ImageType"}:
        return None

    def text(key: str) -> str:
        value = fields.get(key) or ""
        return " ".join(map(str, value)) if isinstance(value, list) else str(value)

    def milliseconds(key: str, longest_s: float) -> float:
        value = fields.get(key)
        if not isinstance(value, int | float):
            return 0.0
        return value if value > longest_s else 1000 * value

    # One examination may run past midnight, so a scan's own date counts only if nothing else tells two apart.
    date = text("StudyDate") or ("" if text("StudyInstanceUID") else text("AcquisitionDateTime"))
    dated = {"StudyDate": date.replace("-", "")[:8]}
    return Tags(
        description=text("SeriesDescription") or text("ProtocolName"),
        number=int(text("SeriesNumber")) if text("SeriesNumber").isdecimal() else None,
        image_type=tuple(f"{text('ImageType')} {text('ImageTypeText')}".split()),
        technique=tuple(text("ScanningSequence").replace("\\", " ").replace("_", " ").split()),
        echo_ms=milliseconds("EchoTime", LONGEST_ECHO_S),
        repetition_ms=milliseconds("RepetitionTime", LONGEST_REPETITION_S),
        inversion_ms=milliseconds("InversionTime", LONGEST_REPETITION_S),
        agent=_is_agent(text("ContrastBolusAgent") or text("ContrastBolusIngredient")),
        is_ct=text("Modality") == "CT",
        kernel=text("ConvolutionKernel"),
        patient=patient_from(lambda key: dated.get(key) or text(key)),
        study_uid=text("StudyInstanceUID"),
    )


def _is_agent(text: str) -> bool:
    return bool(text.strip("-. ")) and not says(text, _NO_AGENT + r"(?! \d)")
