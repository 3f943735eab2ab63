"""A Hub engine for american6 that plays the first legal move, and after some moves misbehaves."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

INTRODUCTION = """Welcome
id name=Fake author="A B"
param name=tt-size value=24 type=int min=16 max=30
param name=book value=true type=bool
param name=book-ply value=4 type=int
param name=bb-size value=0 type=int min=0 max=7
param name=contempt value=0 type=real min=-1 max=1
param name=style value=calm type=enum values="calm wild"
wait"""

log, fault, after = Path(sys.argv[1]), sys.argv[2], int(sys.argv[3])
helper = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
log.write_text(f"{os.getpid()} {helper.pid}\n")


def say(line):
    print(line, flush=True)


def first_move(position):
    from checkers_agents.hub import protocol
    from checkers_env import get_rules

    board = protocol.read_position(get_rules("american6"), position["pos"])
    for text in position.get("moves", "").split():
        board.push(protocol.read_move(board, text))
    return protocol.move_text(board.legal_moves()[0])


for line in sys.stdin:
    with log.open("a") as file:
        file.write(line)
    if line.startswith("hub"):
        say(INTRODUCTION)
    elif line.startswith("ping"):
        say("pong" * (fault != "ignores ping"))
    elif line.startswith("init") and fault == "lacks a file":
        print("unable to open data/eval\ngiving up", file=sys.stderr, flush=True)
    elif line.startswith("init"):
        say("init eval\nready")
    elif line.startswith("pos"):
        position = {name: a or b for name, a, b in re.findall(r'(\w+)=(?:"(.*)"|(\S+))', line)}
    elif line.startswith("go") and (after := after - 1) >= 0:
        print("error done ...", end="", file=sys.stderr, flush=True)
        if "moves" not in position:
            say('info depth=1 score=0.1\ninfo depth=2 score=-0.25 nodes=5 pv="1-2"\ninfo nodes=9')
        say(f"done move={first_move(position)} ponder=1-2")
    elif line.startswith("go"):
        while fault == "floods":
            say("info " + "x" * 4000)
        while fault == "never ends a line":
            print("x" * 4000, end="")
        if fault == "dies":
            sys.exit("\nout of memory")
        time.sleep(600 if fault == "hangs" else 0)
        say('error message="bad position"' if fault == "complains" else "done move=1-1")
