"""Run a command for each line of input, [seconds, arguments], and kill it after that long.

Forking from here, with everything imported, puts the kill inside the work and not the start-up.
Prints how long the command lived.
"""

import json
import os
import signal
import sys
import time

from facefactor.cli import main
from facefactor.gallery import enrolment

enrolment.PEOPLE_PER_COMMIT = 2

for line in sys.stdin:
    seconds, arguments = json.loads(line)
    start = time.perf_counter()
    if not (child := os.fork()):
        sys.stdout = sys.stderr
        try:
            main(arguments)
        finally:
            os._exit(0)
    if seconds is not None:
        time.sleep(seconds)
        os.kill(child, signal.SIGKILL)
    status = os.waitpid(child, 0)[1]
    print(json.dumps([time.perf_counter() - start, os.WIFSIGNALED(status)]), flush=True)
