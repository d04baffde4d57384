"""What a column of the cohort's tables holds, as the data dictionary tells it."""

from dataclasses import dataclass

from btrsuper.findings.declaration import Finding
from btrsuper.findings.values import Number, SomeOf

STUDY, ALL_LESIONS, LEADING, THE_LESION = "the study", "all lesions", "the leading lesion", "the lesion"
DICTIONARY_COLUMNS = ("table", "column", "meaning", "about", "type", "unit", "values", "edit_key")

_SHARE = "Of the whole abnormality. A trace counts as none"
# By a finding's key: what its title leaves open.
_NOTES = {
    **dict.fromkeys(("F5", "F6", "F7", "F14"), _SHARE),
    **dict.fromkeys(("F29", "F30"), "Of the whole abnormality with its oedema, on its largest axial slice"),
    **dict.fromkeys(("ap_mm", "tv_mm", "cc_mm"), "Of the core, or of the whole abnormality where there is no core"),
    **dict.fromkeys(("rano_longest_mm", "rano_perpendicular_mm"), "By RANO. Empty where nothing enhances"),
    "F11": "Patchy enhancement in a mass that mostly does not enhance forms no margin, and is none",
    "core_ml": "Enhancing tumour, non-enhancing tumour and necrosis together",
    "enclosed_necrosis_ml": "The part of label 1 that enhancement encloses",
    "non_enhancing_ml": "The rest of label 1",
    "shift_mm": "At the septum pellucidum and third ventricle",
    "direction": "A shift of under 1 mm has none",
}


@dataclass(frozen=True)
class Column:
    """A number has a `unit`, which is empty for a count; text has None. `edit_key` is what `redraft` calls it."""

    name: str
    meaning: str
    about: str = STUDY
    unit: str | None = None
    values: str = ""
    edit_key: str = ""

    @classmethod
    def of(cls, finding: Finding, about: str) -> "Column":
        title = f"{finding.title} (VASARI {finding.key})" if finding.in_vasari else finding.title
        notes = [title, _NOTES.get(finding.key), "Empty until a reader gives it" if finding.left_to_reader else None]
        meaning = ". ".join(filter(None, notes))
        if isinstance(finding.values, Number):
            return cls(finding.name, meaning, about, unit=finding.unit, edit_key=finding.key)
        values = " | ".join(finding.values.categories)
        if isinstance(finding.values, SomeOf):
            meaning += ". Several values are joined by semicolons"
        return cls(finding.name, meaning, about, values=values, edit_key=finding.key)

    @property
    def numeric(self) -> bool:
        return self.unit is not None

    def described(self, table: str) -> dict[str, str | None]:
        """Its row of the dictionary."""
        kind = "number" if self.numeric else "text"
        cells = (table, self.name, self.meaning, self.about, kind, self.unit, self.values, self.edit_key)
        return dict(zip(DICTIONARY_COLUMNS, cells, strict=True))


CASE = Column("case", "The case's id, which is the name of its folder")
ESTIMATED = Column("estimated", "The columns of this row that rest on something in doubt, or on an unvalidated rule")
NOTICE = Column("notice", "That the values are automatic, and for research use")
