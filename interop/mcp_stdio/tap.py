"""tap.py FOLDER COMMAND...: runs a command, and adds its input and output to FOLDER/in and out."""

import os
import subprocess
import sys
from pathlib import Path
from threading import Thread


def copy(source, target, record):
    with open(record, "ab", 0) as log:
        for line in source:
            log.write(line)
            target.write(line)
            target.flush()
    target.close()


folder = Path(sys.argv[1])
folder.mkdir(exist_ok=True)
child = subprocess.Popen(sys.argv[2:], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
Thread(target=copy, args=(sys.stdin.buffer, child.stdin, folder / "in"), daemon=True).start()
copy(child.stdout, sys.stdout.buffer, folder / "out")
os._exit(child.wait())
