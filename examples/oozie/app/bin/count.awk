NR > 1 && $1 != page { print page "\t" count; count = 0 }
{ page = $1; count++ }
END { if (NR) print page "\t" count }
