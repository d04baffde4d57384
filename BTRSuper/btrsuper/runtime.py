"""Settings for a process that is BTRSuper's own. The Python API leaves its caller's process alone."""

import atexit
import ctypes
import gc
import platform

_GLIBC = platform.libc_ver()[0] == "glibc"


def tune_process() -> None:
    # Importing torch makes a million objects that never die, and collecting among them takes most of a second.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    # glibc would hand every large tensor back to the kernel, whose page faults would take half of the time.
    if _GLIBC:
        trim_threshold, mmap_threshold, one_gigabyte = -1, -3, 1 << 30
        for setting in (trim_threshold, mmap_threshold):
            ctypes.CDLL(None).mallopt(setting, one_gigabyte)
        most_arenas = -8  # another thread's arena would heed neither
        ctypes.CDLL(None).mallopt(most_arenas, 1)


def release_memory() -> None:
    """Hand back what `tune_process` makes glibc keep."""
    if _GLIBC:
        ctypes.CDLL(None).malloc_trim(0)
