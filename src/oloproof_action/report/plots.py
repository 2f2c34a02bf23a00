"""A rule's interval against its bar, drawn in characters."""

from oloproof_action.report.blocks import Plot

KEY = "● is the measurement; the truth may lie anywhere on the line, so all of the line must pass."

_COLUMNS = 33  # which fit a phone


def draw(plot: Plot) -> tuple[str, str]:
    """Returns two lines of text: the interval, and under it the side of the bar that passes."""
    bars = [bar for bar in (plot.minimum, plot.maximum) if bar is not None]
    first = _column_beside(bars, plot.lower or 0)
    last = _column_beside(bars, plot.upper or 1)
    track = dict.fromkeys(range(first, last), "━")
    track[first] = "<" if plot.lower is None else "├"
    track[last] = ">" if plot.upper is None else "┤"
    for bar in bars:
        track[_column(bar)] = "┊"
    if plot.estimate is not None:
        track[_column_beside(bars, plot.estimate)] = "●"
    line = "".join(track.get(column, " ") for column in range(_COLUMNS))
    return line.rstrip(), _legend(plot)


def _column(position: float) -> int:
    return round(position * (_COLUMNS - 1))


def _column_beside(bars: list[float], position: float) -> int:
    """The column of a point, moved by one where rounding would put it on a bar."""
    column = _column(position)
    for bar in bars:
        if column == _column(bar):
            return column + 1 if position > bar else column - 1
    return column


def _legend(plot: Plot) -> str:
    if plot.maximum is None:
        return "fails ".rjust(_column(plot.minimum or 0)) + "┊ passes"
    if plot.minimum is None:
        return "passes ".rjust(_column(plot.maximum)) + "┊ fails"
    indent = " " * _column(plot.minimum)
    between = _column(plot.maximum) - _column(plot.minimum) - 1
    if between <= len("passes"):
        return f"{indent}┊{' ' * between}┊"
    return f"{indent}┊{'passes':^{between}}┊"
