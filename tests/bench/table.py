"""Samples, and the rows of Markdown that they become."""
import statistics
from statistics import median

HEADER = "| Measure | Median | Spread | Beside it | Target | Result |\n|---|---|---|---|---|---|"


def interleave(rounds, **arms):
    """Calls each arm once a round, in an order that turns, so that drift falls on all alike."""
    samples, names = {name: [] for name in arms}, list(arms)
    for turn in range(rounds):
        for name in names[turn % len(names):] + names[:turn % len(names)]:
            samples[name].append(arms[name]())
    return samples


def ratios(numerators, denominators):
    return [a / b for a, b in zip(numerators, denominators, strict=True)]


def quartiles(values):
    low, _, high = statistics.quantiles(values, method="inclusive")
    return low, high


def times(value):
    return f"{value:,.{0 if value >= 100 else 1 if value >= 3 else 3}f}x"


def duration(seconds):
    scale, unit = next((pair for pair in ((1, "s"), (1e-3, "ms"), (1e-6, "µs")) if seconds >= pair[0]),
                       (1e-9, "ns"))
    return f"{seconds / scale:.{0 if seconds / scale >= 100 else 1}f} {unit}"


def percent(share):
    return f"{100 * share:.2f}%"


def megabytes(size):
    return f"{size / 1e6:.1f} MB"


def row(measure, values, show, beside="", at_most=None, at_least=None, met=None, target=""):
    """A target is a bound on the median, or else a text and whether it is met."""
    middle = median(values)
    if at_most:
        met, target = middle <= at_most[0], at_most[1]
    elif at_least:
        met, target = middle >= at_least[0], at_least[1]
    spread = " to ".join(map(show, quartiles(values))) + f" ({len(values)})" if len(values) > 1 else ""
    result = "" if met is None else "met" if met else "**missed**"
    return f"| {measure} | {show(middle)} | {spread} | {beside} | {target} | {result} |"


def footprint_rows(where, usage):
    """For what `usage.py scans` printed."""
    costs, periods = zip(*usage["scans"])
    yield row(f"{where}: CPU", ratios(costs, periods), percent, at_most=(0.005, "at most 0.5%"),
              beside=f"{duration(median(costs))} every {duration(median(periods))}")
    yield row(f"{where}: memory", [usage["memory"]], megabytes, at_most=(50e6, "at most 50 MB"))


def growth_rows(what, usages):
    """For what `usage.py run` printed in the arms `small` and `large`, which is ten times as much."""
    for field, name, show in ("cpu", "CPU time", duration), ("memory", "memory", megabytes):
        small, large = ([usage[field] for usage in usages[size]] for size in ("small", "large"))
        yield row(f"{what}: {name}", ratios(large, small), times, at_most=(10, "at most 10x"),
                  beside=f"{show(median(small))}, then {show(median(large))}")
