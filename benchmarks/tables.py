"""How the calibration prints what it measured."""

from scipy.stats import binomtest


def table(header, rows):
    for row in [header, ["---"] * len(header), *rows]:
        print(f"| {' | '.join(map(str, row))} |")
    print(flush=True)


def title(name):
    return name.replace("_", " ").capitalize()


def share(hits, runs):
    """Return a share of simulated runs, with its 95% interval."""
    low, high = binomtest(int(hits), runs).proportion_ci()
    return f"{hits / runs:.1%} ({low * 100:.1f} to {high * 100:.1f})"
