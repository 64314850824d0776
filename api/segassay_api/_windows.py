"""The calls to Windows that Python's own library lacks. On other systems this module is empty."""

import sys

if sys.platform == "win32":
    import ctypes
    import msvcrt
    import os
    from collections.abc import Iterator
    from contextlib import contextmanager
    from ctypes import wintypes

    _READ_ATTRIBUTES, _SHARE_ALL, _OPEN_EXISTING, _FOLDERS_TOO = 0x80, 0x7, 3, 0x02000000
    _EXCLUSIVE_LOCK = 0x2
    _INVALID_HANDLE = wintypes.HANDLE(-1).value
    _FILE_BASIC_INFO, _JOB_EXTENDED_LIMITS = 0, 9
    _KILL_ON_JOB_CLOSE = 0x2000
    _NO_CRASH_DIALOGS = 0x3
    _TICKS_BEFORE_1970, _NS_IN_A_TICK = 116_444_736_000_000_000, 100

    _kernel = ctypes.WinDLL("kernel32")
    for _function in (_kernel.CreateFileW, _kernel.CreateJobObjectW, _kernel.GetCurrentProcess):
        _function.restype = wintypes.HANDLE

    class _FileBasicInfo(ctypes.Structure):
        _fields_ = (
            ("created", ctypes.c_int64),
            ("accessed", ctypes.c_int64),
            ("written", ctypes.c_int64),
            ("changed", ctypes.c_int64),
            ("attributes", wintypes.DWORD),
        )

    class _Overlapped(ctypes.Structure):
        _fields_ = (("internal", ctypes.c_void_p * 2), ("offset", ctypes.c_uint64), ("event", wintypes.HANDLE))

    class _JobLimits(ctypes.Structure):
        """JOBOBJECT_EXTENDED_LIMIT_INFORMATION on 64-bit Windows, of which only the flags are set."""

        _fields_ = (("times", ctypes.c_int64 * 2), ("flags", wintypes.DWORD), ("others", ctypes.c_int64 * 15))

    def change_time_ns(path: str | os.PathLike[str]) -> int | None:
        """Return when a file's content, name or times last changed, or None if Windows or the drive does not say."""
        opening = _READ_ATTRIBUTES, _SHARE_ALL, None, _OPEN_EXISTING, _FOLDERS_TOO, None
        handle, times = wintypes.HANDLE(_kernel.CreateFileW(os.fspath(path), *opening)), _FileBasicInfo()
        if handle.value != _INVALID_HANDLE:
            _kernel.GetFileInformationByHandleEx(handle, _FILE_BASIC_INFO, ctypes.byref(times), ctypes.sizeof(times))
            _kernel.CloseHandle(handle)
        return int(times.changed - _TICKS_BEFORE_1970) * _NS_IN_A_TICK if times.changed else None

    @contextmanager
    def taking_turns(descriptor: int) -> Iterator[None]:
        """Wait until no other process is in this block with the same file.

        The locked byte lies far past the file's end, since nobody else can read what is locked.
        """
        handle, place = wintypes.HANDLE(msvcrt.get_osfhandle(descriptor)), _Overlapped(offset=2**62)
        _kernel.LockFileEx(handle, _EXCLUSIVE_LOCK, 0, 1, 0, ctypes.byref(place))
        try:
            yield
        finally:
            _kernel.UnlockFileEx(handle, 0, 1, 0, ctypes.byref(place))

    def end_children_with_this_process() -> None:
        """Make Windows end every process that this one starts, and theirs, when this one ends in any way.

        They all join a job, whose only handle stays open here.
        """
        job, limits = wintypes.HANDLE(_kernel.CreateJobObjectW(None, None)), _JobLimits(flags=_KILL_ON_JOB_CLOSE)
        _kernel.SetInformationJobObject(job, _JOB_EXTENDED_LIMITS, ctypes.byref(limits), ctypes.sizeof(limits))
        _kernel.AssignProcessToJobObject(job, wintypes.HANDLE(_kernel.GetCurrentProcess()))

    def crash_without_a_dialog() -> None:
        """Let this process and its children end when they crash, and not wait for somebody to close a window."""
        _kernel.SetErrorMode(_NO_CRASH_DIALOGS)
