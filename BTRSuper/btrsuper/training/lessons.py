"""What the studies without masks teach: labels made from their reports, and losses on views of them."""

from dataclasses import dataclass, replace
from pathlib import Path

import torch
from numpy.random import Generator
from torch import Tensor, nn

from btrsuper.devices import network_dtype
from btrsuper.imaging.volume import Volume
from btrsuper.segmentation.inputs import Stage
from btrsuper.segmentation.network import UNet
from btrsuper.segmentation.prediction import Pass
from btrsuper.training import team
from btrsuper.training.bounds import WHOLE
from btrsuper.training.cases import Case
from btrsuper.training.fine_tuning import FineTuned
from btrsuper.training.patches import chances
from btrsuper.training.pseudo_labels import is_normal, label_from_report, own_labels, without_lesion
from btrsuper.training.recipe import Loss, Recipe
from btrsuper.training.report_losses import LOSSES
from btrsuper.training.shelf import Entry, Shelf, save
from btrsuper.training.views import Framed

Network = UNet | FineTuned


@dataclass(frozen=True)
class Lessons:
    """`teacher` is the network as a round finds it. The labels that it makes are kept in `folder`."""

    stage: Stage
    recipe: Recipe
    shelf: Shelf
    teacher: Network
    folder: Path

    def labelled(self, entries: list[Entry]) -> list[Entry]:
        """Those of the studies that labels can be made for. The members of a team share the work."""
        paths = [self.folder / f"{number}.truth" for number in range(len(entries))]
        for entry, path in list(zip(entries, paths, strict=True))[team.rank() :: team.size()]:
            path.unlink(missing_ok=True)
            case = self.shelf[entry]
            if (bounds := self._bounds(entry, case)) and (truth := case.labelled(bounds, self.stage).truth):
                save(truth, path)
        team.wait()
        return [replace(entry, truth=path) for entry, path in zip(entries, paths, strict=True) if path.exists()]

    def framed(self, entries: list[Entry]) -> list[Framed]:
        """The views that the report losses are taken on."""
        views: list[Framed | None] = []
        for entry in entries if self.recipe.losses[Loss.REPORT] else ():
            if entry.cues is None:
                continue
            case = self.shelf[entry]
            if self.stage is Stage.COARSE or isinstance(self.teacher, FineTuned):  # instance norm would see a crop
                views.append(Framed.whole(entry, case))
            else:
                found = self._found(case)
                views.append(Framed.around(entry, found.with_array(found.array[WHOLE] > 0.5)))
        return [view for view in views if view]

    def from_report(self, views: list[Framed], network: Network, rng: Generator) -> dict[Loss, Tensor]:
        """Each loss that has a weight, without that weight."""
        framed = views[rng.choice(len(views), p=chances([each.entry for each in views]))]
        case, signature = self.shelf[framed.entry], network.signature
        images, grid = framed.shown(case, self.stage, signature, isinstance(network, FineTuned), rng)
        # With the norms as prediction has them: one view's statistics are not those of a batch of patches.
        view = framed.view(case, logits_of(network.eval(), images[None])[0], grid, signature, self.recipe.size_of)
        return {name: loss(view, framed.cues) for name, loss in LOSSES.items() if self.recipe.losses[name]}

    def _bounds(self, entry: Entry, case: Case) -> Volume | None:
        if entry.cues and (self.recipe.report_labels or self.recipe.pseudo_labels):
            if is_normal(entry.cues):
                return without_lesion(case)
            return label_from_report(self._found(case), case, entry.cues, self.recipe.size_of)
        return own_labels(self._found(case)) if self.recipe.pseudo_labels else None

    def _found(self, case: Case) -> Volume:
        channels = case.channels(self.teacher.signature.inputs)
        return Pass(self.teacher, self.stage, channels, self.shelf.device)(*case.head.box_mm)


def logits_of(network: nn.Module, images: Tensor) -> Tensor:
    with torch.autocast(images.device.type, torch.bfloat16, enabled=network_dtype(images.device) is torch.bfloat16):
        return network(images)
