#!/bin/sh
# Usage: to-roff.sh LOWDOWN VERSION PAGE.md OUTPUT
# The pages are written to be read as Markdown too, so they are brought into a manual page's form first.
set -eu
lowdown=$1 version=$2 page=$3 output=$4

# A table becomes a list of tagged paragraphs, which fits any terminal. It has two columns, and its heading is dropped.
markdown=$(sed -E '
    1s/^# ([^:]*): /# NAME\n\n\1 - /
    s/^## (.*)/# \U\1/
    s/^### /## /
    /^\| /{ N; /\n\|---/d; }
    s/\[(([^][]|\[[^][]*\])*)\]\([^)]*\)/\1/g
    s/(^|\n)\| ([^|]*) \| ([^|]*) \|/\1\2\n: \3\n/g
' "$page")

roff=$(printf '%s\n' "$markdown" | "$lowdown" -s -tman --out-no-smarty --parse-no-metadata --parse-no-super \
    -M "title=$(basename "$page" .md | tr '[:lower:]' '[:upper:]')" -M section=1 -M "source=hitmap $version" \
    -M "date=$(date -u -d "@${SOURCE_DATE_EPOCH:-$(stat -c %Y "$page")}" +%F)")

# lowdown 1.0 joins a tag to its paragraph by moving up a line, which fails at the end of a page. It also opens a
# paragraph after each heading, which mandoc warns of.
roff=$(printf '%s\n' "$roff" | sed -zE '
    s/\.LP\n([^\n]*)\n\.if n \\\n\.sp -1v\n\.if t \\\n\.sp -0\.25v\n\.IP "" 5n/.TP\n\1/g
    s/(\n\.S[HS])[\n ]([^\n]*)\n\.[LP]P/\1 \2/g
')

# What is to be typed must not be given typographic hyphens or quotes, nor be hyphenated.
printf '%s\n' "$roff" | sed -E '
    /^\./!{ s/\\?-/\\-/g; s/\x27/\\(aq/g; }
    s/\\fC/\\fB/g
    s/^\.TH .*/&\n.nr HY 0\n.nh\n.ad l/
' >"$output"
