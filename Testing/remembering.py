"""Dozens of tests analyse the one synthetic study. Its slow steps are pure, so each is worked out only once."""

import hashlib
import pickle
from functools import wraps


def remembered(function, about, room=6):
    """`about(*arguments)` gives all that the answer depends on."""
    answers = {}

    @wraps(function)
    def recall(*arguments):
        key = hashlib.sha1(pickle.dumps(about(*arguments), protocol=5)).digest()
        answers[key] = answers.pop(key) if key in answers else function(*arguments)
        if len(answers) > room:
            del answers[next(iter(answers))]
        return answers[key]

    return recall


def remember_slow_steps(monkeypatch):
    from btrsuper.preparation import head
    from btrsuper.workflow import examination

    def voxels(*volumes):
        return [(volume.array.shape, volume.array.tobytes(), volume.affine.tobytes()) for volume in volumes]

    def of_alignment(image, brain, scan):
        return voxels(image, brain), str(scan)

    def of_registration(own, mask, outlines, device):
        places = [matrix.tobytes() for matrix in (own.alignment.head_to_world, *own.motions.values())]
        return (
            voxels(own.anatomy, own.brain, mask),
            str(own.anatomy_scan),
            places,
            outlines.right.tobytes(),
            str(device),
        )

    monkeypatch.setattr(head, "align", remembered(head.align, of_alignment))
    monkeypatch.setattr(examination, "register", remembered(examination.register, of_registration))
