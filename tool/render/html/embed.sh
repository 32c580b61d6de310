#!/bin/sh
# Prints the bytes of the files as the body of a C array.
set -eu
bytes=$(od -A n -v -t x1 "$@")
printf '%s\n' "$bytes" | sed 's/[0-9a-f][0-9a-f]/0x&,/g'
