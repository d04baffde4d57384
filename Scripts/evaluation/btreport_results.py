"""BTReport's published features as Results, so that its drafts can be checked against what they were written from.

The table has no lesion sizes, so these are the ones that a case's drafts give. It has no effacement either, which is
therefore not assessed. The sign of its shift is unreliable, so a shift is taken to lead away from the tumour.
"""

import ast
import re

import numpy as np

from btrsuper.schema.result import Result
from btrsuper.schema.vasari import NO, NONE, VASARI_KEYS, YES

_BOX = re.compile(r"(\d+\.\d)[^\d.,;]{1,30}?(\d+\.\d)[^\d.,;]{1,30}?(\d+\.\d)\s?cm")
_YES_OR_NO = {
    "F15": "crosses_midline__ed",
    "F19": "vasari_f19_ependymal_invasion",
    "F20": "vasari_f20_cortical_involvement",
    "F21": "vasari_f21_deep_wm_invasion",
    "F22": "crosses_midline__ncr",
    "F23": "crosses_midline__et",
    "F24": "vasari_f24_satellites",
}


def place(name: str) -> str:
    return name.lower().removesuffix(" lobe").replace("insula", "insular")


def as_result(row: dict[str, str], drafts: list[str]) -> Result:
    necrosis, edema, enhancing = (float(row[f"{name}_volume"]) / 1000 for name in ("ncr", "ed", "et"))
    volumes = {"whole": necrosis + edema + enhancing, "core": necrosis + enhancing, "enhancing": enhancing}
    volumes |= {"necrosis": necrosis, "edema": edema, "enclosed_necrosis": necrosis, "non_enhancing": 0}
    side, multifocal = (
        row["vasari_f2_side_of_tumour_epicenter"].lower(),
        row["vasari_f9_multifocal_or_multicentric"] == "Multifocal",
    )
    values: dict[str, object] = {
        key: YES if row[name] in ("True", "Present") else NO for key, name in _YES_OR_NO.items()
    }
    values |= {
        "F3": row["vasari_f3_eloquent_brain"].lower().replace("no involvement", NONE).split(" and "),
        "F4": row["vasari_f4_enhancement_quality"].lower() or None,
        "F9": "multifocal" if multifocal else "focal",
        "F11": {">3mm": "thick", "<3mm": "thin", "Solid": "solid"}[row["vasari_f11_thickness_of_enhancing_margin"]],
    }

    boxes = max((list(dict.fromkeys(_BOX.findall(draft))) for draft in drafts), key=len)
    sizes = [dict(zip(("ap", "tv", "cc"), (10 * float(cm) for cm in box), strict=True)) for box in boxes]
    regions = ast.literal_eval(row["vasari_region_proportions"] or "[]")
    vasari = {key: {"value": values[key]} if values.get(key) else {"status": "not assessed"} for key in VASARI_KEYS}
    dominant = {
        "side": side,
        "location": place(row["vasari_f1_tumour_location"]),
        "lobes": [{"name": place(name), "side": side, "volume_ml": 0} for name, _ in regions],
        "satellites": 2 if values["F24"] == YES else 0,
        "findings": vasari,
    }
    lesions = [
        {"id": index + 1, "size_mm": size, "volumes_ml": volumes, "satellites": 0, "centre": (0, 0, 0)}
        | ({} if index else dominant)
        for index, size in enumerate([*sizes, None, None][: max(len(sizes), 1 + multifocal)])
    ]

    shift_mm = abs(float(row["max_midline_shift_mm"]))
    rightward = side == "left" or (side == "bilateral" and float(row["max_midline_shift_mm"]) > 0)
    states = {
        key: row[f"vasari_{name}_ventricles"] for key, name in (("asymmetric", "asymmetrical"), ("enlarged",) * 2)
    }
    return Result.model_validate(
        {
            "patient": {},
            "provenance": {"version": "", "study": "", "series": {}, "segmentation": "mask", "segmentation_file": ""},
            "registration": {"correlation": 1, "min_jacobian": 1, "head_to_world": np.eye(4).tolist()},
            "volumes_ml": volumes,
            "lesions": lesions,
            "looks_extra_axial": None,
            "midline": {
                "shift_mm": shift_mm,
                "direction": NONE if shift_mm < 1 else "rightward" if rightward else "leftward",
                "level": re.sub(" (above|below)", "", row["level_max_shift"]),
            },
            "ventricles": {"status": "not assessed"}
            | {key: state == "Present" for key, state in states.items() if state},
            "vasari": vasari,
        }
    )
