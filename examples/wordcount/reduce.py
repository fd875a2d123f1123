#!/usr/bin/env python3
"""Adds up each word's counts. Lines arrive sorted by word, so equal words are neighbours."""
import sys
from itertools import groupby

pairs = (line.split("\t") for line in sys.stdin)
for word, group in groupby(pairs, key=lambda pair: pair[0]):
    print(word, sum(int(count) for _, count in group), sep="\t")
