#!/bin/sh
# Prints "word<TAB>1" for each run of the letters a to z, in lower case.
LC_ALL=C exec awk -F '[^A-Za-z]+' '{ for (i = 1; i <= NF; i++) if ($i != "") print tolower($i) "\t1" }'
