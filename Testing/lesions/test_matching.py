import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from btrsuper.imaging.volume import Volume
from btrsuper.lesions.matching import map_from_centres, match_lesions
from btrsuper.lesions.tumour import find_lesions
from phantoms import mask_of, metastases, result_of


def boxes(*numbered):
    """Bars along x, each from a start to a stop."""
    array = np.zeros((200, 6, 6), np.uint16)
    for number, start, stop in numbered:
        array[start:stop] = number
    return Volume(array, np.eye(4))


def test_the_larger_piece_of_a_split_keeps_the_number_and_a_join_takes_the_larger_ones():
    whole, pieces = boxes((7, 0, 40)), boxes((1, 0, 10), (2, 20, 40))
    assert match_lesions(whole, pieces) == {2: 7}
    assert match_lesions(pieces, whole) == {7: 2}


def test_a_new_large_lesion_beside_a_small_one_does_not_take_its_number():
    assert match_lesions(boxes((5, 10, 14)), boxes((1, 15, 90), (2, 10, 14))) == {2: 5}
    assert match_lesions(boxes((5, 10, 14)), boxes((1, 30, 90))) == {} == match_lesions(boxes(), boxes((1, 0, 9)))


@given(st.permutations(range(1, 7)), st.lists(st.integers(0, 12), min_size=6, max_size=6), st.integers(-2, 2))
def test_lesions_are_known_again_in_any_order_and_at_any_size(numbers, lengths, offset):
    earlier = boxes(*((10 + index, 30 * index + 5, 30 * index + 11) for index in range(6)))
    later = boxes(
        *((numbers[index], 30 * index + 5 + offset, 30 * index + 5 + offset + lengths[index]) for index in range(6))
    )
    assert match_lesions(earlier, later) == {numbers[index]: 10 + index for index in range(6) if lengths[index]}


def test_a_result_without_its_map_is_matched_by_its_centres():
    later = find_lesions(mask_of(*metastases(8)[1:])).lesion_map
    assert match_lesions(map_from_centres(result_of(*metastases(8))), later) == {n: n + 1 for n in range(1, 8)}
