#!/bin/sh
# Adds up each word's counts. Lines arrive sorted by word, so a new word ends the one before it.
# Joining "" makes awk compare words as text, even those that it could read as numbers.
exec awk -F '\t' '
  $1 "" != word { if (NR > 1) printf "%s\t%.0f\n", word, total; word = $1 ""; total = 0 }
  { total += $2 }
  END { if (NR > 0) printf "%s\t%.0f\n", word, total }'
