#!/usr/bin/env python3
"""Prints "word<TAB>1" for each run of the letters a to z, in lower case."""
import re
import sys

for line in sys.stdin.buffer:
    for word in re.findall(rb"[a-z]+", line.lower()):
        sys.stdout.buffer.write(word + b"\t1\n")
