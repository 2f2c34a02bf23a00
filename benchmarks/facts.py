"""Times `facts` on long answers of awkward kinds: `python benchmarks/facts.py [BYTES]`.

Ten times the text should take about ten times as long. It exits 1 if any kind takes over twenty times.
"""

import sys
import time

from oloproof_action.base.limits import MAX_OUTPUT_BYTES
from oloproof_action.measure.text.search import Text

# Each answer is one of these, repeated.
UNITS = [
    "Items can be returned within 14 days, or fourteen if unopened. ",
    *("not 14 days ", "not, 14 days, ", "that is not 14 days ", "one two ", "million ", "a", "a.", " ", "\n"),
    *("1", "1-", "1,", "1.0", "v1.1", "1 000", "1\u202f000", "退货14天", "ใบเสร็จ", "부산", "\u0301\u0316"),
    *("*", "_", "[", "[a](", "<a ", "<!--", "$", "$a ", "\\frac{", "\\", "> a\n", "&", "~~a", "<del>"),
]
MOST_GROWTH = 20


def seconds(unit, size):
    answer = unit * (size // len(unit.encode())) + " not 14 days"
    started = time.process_time()
    Text(answer, "en").affirms("14 days")
    return time.process_time() - started


def main(size):
    is_linear = True
    for unit in UNITS:
        short, long = seconds(unit, size // 10), seconds(unit, size)
        print(f"{unit[:24]!r:32} {long:6.2f} s  {long / short:5.1f}×", flush=True)
        is_linear &= long / short <= MOST_GROWTH
    return 0 if is_linear else 1


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else MAX_OUTPUT_BYTES))
