"""A reader's brush, for the tests on slicer-core and in Slicer."""

import numpy as np

SEGMENTS = {"necrosis": 1, "edema": 2, "enhancing": 3, "cavity": 4}


def ball(points, centre, radius_mm):
    return np.linalg.norm(points - centre, axis=-1) < radius_mm


def repaint(case, change):
    """Give a case the labels `change(labels, points)`, on the reference's voxels. Returns them as a Volume."""
    import slicer
    from BTRSuperLib.Scene import Geometry, Masks

    reference, segments = Geometry.worldVolume(case.inputs.reference), case.segmentation.GetSegmentation()
    grid, labels = reference.grid, np.zeros(reference.grid.shape, np.uint8)
    for key, part in Masks._parts(case.segmentation).items():
        labels[tuple(np.rint(grid.to_index(part.points_mm())).astype(int).T)] = SEGMENTS[key]
    labels = change(labels, grid.to_mm(np.moveaxis(np.indices(grid.shape), 0, -1))).astype(np.uint8)
    logic = slicer.vtkSlicerSegmentationsModuleLogic
    for key, number in SEGMENTS.items():
        if not segments.GetSegment(key) and (labels == number).any():
            segments.AddEmptySegment(key, key)
    for key in segments.GetSegmentIDs():
        image = Geometry.orientedImage((labels == SEGMENTS[key]).astype(np.uint8), (0, 0, 0), grid.affine)
        assert logic.SetBinaryLabelmapToSegment(image, case.segmentation, key, logic.MODE_REPLACE)
    return reference.with_array(labels)
