# Keeps the page and status of each well-formed request.
NF == 4 && $4 ~ /^[0-9]+$/ { print $3 "\t" $4 }
