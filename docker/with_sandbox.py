"""Run a command with the connections of the sandbox in FOLDER: with_sandbox.py FOLDER COMMAND..."""

import json
import os
import sys
from pathlib import Path

folder, *command = sys.argv[1:]
os.execvpe(command[0], command, os.environ | json.loads(Path(folder, "env.json").read_text()))
