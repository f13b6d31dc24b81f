"""Keep a process under a memory limit, 500 MB for extraction, and tell when a file needed more."""

import errno
import sys
import zlib
from typing import Any
from xml.etree.ElementTree import ParseError

import psutil

ALLOCATED_BYTES = 460_000_000
"""The system refuses to allocate more. What is left of the 500 MB is for the code of Python and the libraries."""
RESIDENT_BYTES = 440_000_000
"""The bot ends a process that holds more, so most never see an allocation fail. macOS has only this limit."""
_EXPAT_CODES = (1, 43)  # NO_MEMORY, AMPLIFICATION_LIMIT_BREACH


def limit_this_process(allocated_bytes: int) -> None:
    if sys.platform == "win32":
        _join_limited_job(allocated_bytes)
    elif sys.platform != "darwin":
        import resource

        # Not RLIMIT_AS, which also counts address space that is only reserved, such as 64 MB for each thread.
        inherited, _ = resource.getrlimit(resource.RLIMIT_DATA)
        limit = allocated_bytes if inherited == resource.RLIM_INFINITY else min(inherited, allocated_bytes)
        resource.setrlimit(resource.RLIMIT_DATA, (limit, limit))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))  # A dump would hold the file's text.


if sys.platform == "win32":

    def _join_limited_job(allocated_bytes: int) -> None:
        import win32api
        import win32job

        job: Any = win32job.CreateJobObject(None, "")  # type: ignore[func-returns-value]  # The stub is wrong.
        limits = win32job.QueryInformationJobObject(job, win32job.JobObjectExtendedLimitInformation)
        limits["ProcessMemoryLimit"] = allocated_bytes
        limits["BasicLimitInformation"]["LimitFlags"] = (
            win32job.JOB_OBJECT_LIMIT_PROCESS_MEMORY | win32job.JOB_OBJECT_LIMIT_DIE_ON_UNHANDLED_EXCEPTION
        )
        win32job.SetInformationJobObject(job, win32job.JobObjectExtendedLimitInformation, limits)
        # The job outlives its handle for as long as it has a process.
        win32job.AssignProcessToJobObject(job, win32api.GetCurrentProcess())


def resident_bytes(pid: int) -> int:
    try:
        process = psutil.Process(pid)
        # A virtual environment's python.exe only launches the real one.
        launched = process.children(recursive=True) if sys.platform == "win32" else []
        return sum(int(each.memory_info().rss) for each in (process, *launched))
    except psutil.Error:  # It has just ended.
        return 0


def is_out_of_room(error: BaseException | None) -> bool:
    """Each library has its own way to say that an allocation failed or that its own size limit was passed."""
    while error:
        if (
            isinstance(error, MemoryError)
            or (isinstance(error, OSError) and error.errno == errno.ENOMEM)
            or (isinstance(error, zlib.error) and str(error).startswith(("Error -4 ", "Can't allocate")))
            or (isinstance(error, ParseError) and error.code in _EXPAT_CODES)
        ):
            return True
        error = error.__context__
    return False
