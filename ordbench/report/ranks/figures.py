"""The critical-difference diagram."""

import math

from ordbench.analysis.ranks import Ranking
from ordbench.report.canvas import LINE, WIDTH, blank, looks, short
from ordbench.report.content import Figure

BAR = 0.085  # inches between the bars that join methods


def critical_difference(found: Ranking) -> Figure:
    """Place the methods on a scale of mean rank, and join those that are not told apart."""
    k, groups, colours = len(found.methods), found.groups(), looks(found.study.methods)
    ranks, half = found.mean_ranks.mean[found.order], math.ceil(k / 2)
    names = [short(found.methods[i], 34) for i in found.order]
    first_row = 0.25 + BAR * len(groups)
    depth = first_row + 1.15 * LINE * half
    margin = 0.75 + 0.066 * max(map(len, names))
    figure = blank(depth + 0.55)
    box = margin / WIDTH, 0, 1 - 2 * margin / WIDTH, depth / (depth + 0.55)
    axes = figure.add_axes(box, xlim=(1, k), ylim=(depth, 0), yticks=[])
    axes.spines[["left", "bottom"]].set_visible(False)
    axes.spines["top"].set_visible(True)
    axes.xaxis.set(ticks_position="top", label_position="top")
    axes.set_xticks(range(1, k + 1, math.ceil(k / 25)))
    axes.set_xlabel("mean rank (1 is best)")
    axes.grid(False)
    inch = (k - 1) / (WIDTH - 2 * margin)  # in ranks
    for place, (i, name, rank) in enumerate(zip(found.order, names, ranks, strict=True)):
        left = place < half
        y = first_row + 1.15 * LINE * (place if left else k - 1 - place)
        end, side = (1 - 0.1 * inch, -1) if left else (k + 0.1 * inch, 1)
        colour = colours[found.methods[i]]["color"]
        axes.plot([rank, rank, end], [0, y, y], color=colour, linewidth=1, clip_on=False)
        label = f"{name} ({rank:.1f})" if left else f"({rank:.1f}) {name}"
        axes.text(end + side * 0.06 * inch, y, label, ha="right" if left else "left", va="center")
    for row, group in enumerate(groups):
        ends = ranks[group[0]] - 0.04 * inch, ranks[group[-1]] + 0.04 * inch
        axes.plot(ends, [0.14 + BAR * row] * 2, color="black", linewidth=2.6, clip_on=False)
    return figure
