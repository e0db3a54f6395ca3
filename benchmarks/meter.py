"""`meter.py REPORT COMMAND...` runs the command and writes its exit code, seconds, peak kB and CPU.

It is the first process in the namespaces, so that making and removing them is not timed.
"""

import os
import signal
import sys
import time

_LIMIT_SECONDS = 1200


def main(report: str, *command: str) -> None:
    started = time.perf_counter()
    child = os.posix_spawn(command[0], command, os.environ)
    signal.signal(signal.SIGALRM, lambda *_: os.kill(child, signal.SIGKILL))
    signal.alarm(_LIMIT_SECONDS)
    while (ended := os.wait4(-1, 0))[0] != child:
        pass  # an orphan that was handed to this process
    seconds = time.perf_counter() - started
    _, status, usage = ended
    cpu = usage.ru_utime + usage.ru_stime
    with open(report, "w") as file:  # noqa: PTH123 - a child's peak starts at this one's size
        print(os.waitstatus_to_exitcode(status), seconds, usage.ru_maxrss, cpu, file=file)


if __name__ == "__main__":
    main(*sys.argv[1:])
