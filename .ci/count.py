"""Prints the closing line of `./dev test`: count.py PASSED FAILED JUNIT_FILE..."""

import sys
from xml.etree import ElementTree


def main() -> int:
    passed, failed, skipped = int(sys.argv[1]), int(sys.argv[2]), 0
    for path in sys.argv[3:]:
        for case in ElementTree.parse(path).iter("testcase"):
            name = f"{case.get('classname')} {case.get('name')}"
            skip = case.find("skipped")
            if case.find("failure") is not None or case.find("error") is not None:
                print(f"FAIL  {name}")
                failed += 1
            elif skip is not None:
                print(f"skip  {name}: {skip.get('message') or case.findtext('system-out', '').strip()}")
                skipped += 1
            else:
                passed += 1
    print(f"{passed} passed, {failed} failed, {skipped} skipped")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
