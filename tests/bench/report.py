"""Prints the benchmark's figures as Markdown, and remembers the targets that were missed."""

import math


class Report:
    def __init__(self, scale=1.0):
        self.missed, self._scale = [], scale

    def scaled(self, size):
        return max(1, round(size * self._scale))

    def table(self, header, rows):
        for row in (header, ["---"] * len(header), *rows):
            print("| " + " | ".join(map(str, row)) + " |")
        print(flush=True)

    def target(self, what, value, *, at_least=-math.inf, at_most=math.inf):
        met = at_least <= value <= at_most
        bounds = [
            f"{word} {bound:,}"
            for word, bound in (("at least", at_least), ("at most", at_most))
            if math.isfinite(bound)
        ]
        print(f"- {'met' if met else 'MISSED'}: {what}: {round(value, 3):,} ({' and '.join(bounds)})", flush=True)
        self.missed += [] if met else [what]
