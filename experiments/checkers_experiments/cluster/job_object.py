"""Windows' counterpart of a process group that is killed as one."""

import ctypes
import struct
import sys

_EXTENDED_LIMITS, _KILL_ON_CLOSE = 9, 0x2000
_LIMITS = struct.Struct("16xI124x")  # JOBOBJECT_EXTENDED_LIMIT_INFORMATION, with only its flags


def end_descendants_with_this_process() -> None:
    """However it ends, Windows then closes the job's only handle, and kills all in the job."""
    if sys.platform == "win32":
        system = ctypes.WinDLL("kernel32", use_last_error=True)
        system.CreateJobObjectW.restype = system.GetCurrentProcess.restype = ctypes.c_void_p
        job = ctypes.c_void_p(system.CreateJobObjectW(None, None))
        limits = _LIMITS.pack(_KILL_ON_CLOSE)
        if not (
            job
            and system.SetInformationJobObject(job, _EXTENDED_LIMITS, limits, len(limits))
            and system.AssignProcessToJobObject(job, ctypes.c_void_p(system.GetCurrentProcess()))
        ):
            raise ctypes.WinError(ctypes.get_last_error())
