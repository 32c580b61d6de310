"""What `--help` says that there is."""

import re

from support import hitmap


def verbs():
    return re.findall(r"^  ([a-z]+) ", hitmap("--help").stdout, re.MULTILINE)


def flags_of(verb):
    """Short and long, without the help flag itself."""
    entries = re.findall(r"^  (?:(-\w), )?(--[\w-]+)", hitmap(verb, "--help").stdout, re.MULTILINE)
    return {flag for entry in entries for flag in entry} - {"", "-h", "--help"}
