"""The nodes that are analysed together, and whether they may be."""

from dataclasses import dataclass, field

from btrsuper.errors import InputError
from btrsuper.formats.study import reference_among
from btrsuper.schema.terms import Modality, Scan
from BTRSuperLib.Scene.Nodes import Node
from BTRSuperLib.Scene.Origins import dicomTag, fileOf, gridOf, studyKey


@dataclass(frozen=True)
class Inputs:
    """The nodes of one analysis. `mask` is a segmentation or a label volume that replaces the model."""

    images: dict[Scan, Node] = field(default_factory=dict)
    mask: Node = None

    @property
    def reference(self) -> Node:
        """The volume whose grid results lie on."""
        return self.images.get(reference_among({name: gridOf(node) for name, node in self.images.items()}))

    def check(self) -> None:
        nodes = [*self.images.values(), *([self.mask] if self.mask else [])]
        for node in nodes:
            kinds = ["vtkMRMLScalarVolumeNode"]
            if node is self.mask:
                kinds.append("vtkMRMLSegmentationNode")
            if not hasattr(node, "GetScene") or not any(map(node.IsA, kinds)) or not node.GetScene():
                raise InputError("Each input must be a volume node in the scene; the mask may also be a segmentation.")
            if nodes.count(node) > 1:
                raise InputError(f"“{node.GetName()}” is chosen twice; give each sequence its own volume.")
        if not self.images:
            raise InputError("Choose at least one sequence, or a CT.")
        if Modality.CT in self.images and len(self.images) > 1:
            raise InputError("A CT is analysed on its own; choose it or the MRI, not both.")
        for tag, what, among in (
            ("PatientID", "patients", nodes),
            ("StudyInstanceUID", "studies", self.images.values()),
        ):
            owners = {value: node for node in among if (value := dicomTag(node, tag))}
            if len(owners) > 1:
                one, other, *_ = (node.GetName() for node in owners.values())
                raise InputError(f"“{one}” and “{other}” belong to different {what}; choose the volumes of one study.")

    def doubt(self) -> str | None:
        """Volumes from files carry no identity, so a mix can only be suspected."""
        origins = {studyKey(node): node for node in self.images.values()}
        if len(origins) == 1 and self.mask and (path := fileOf(self.mask)) and fileOf(self.reference):
            (folder, stem), (ownFolder, ownStem) = studyKey(self.mask), studyKey(self.reference)
            if not (stem == ownStem and (stem or folder == ownFolder)) and (stem or str(path.parent) != ownFolder):
                origins[folder, stem] = self.mask
        if len(origins) < 2:
            return None
        one, other, *_ = (node.GetName() for node in origins.values())
        return f"“{one}” and “{other}” differ in folder or name. Check that they are of the same patient and date."
