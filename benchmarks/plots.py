"""The report's charts, as SVG text."""

import io
from collections.abc import Mapping, Sequence

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

#: For each line's name, its points.
Lines = Mapping[str, Sequence[tuple[float, float]]]

matplotlib.rcParams.update(
    {
        "font.size": 9,
        "svg.fonttype": "none",
        "svg.hashsalt": "pliant",
        "text.parse_math": False,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.axisbelow": True,
        "grid.color": "#e4e4e4",
    }
)


def figure_of(value: float) -> str:
    """Three digits or so, with no exponent."""
    return f"{value:,.0f}" if abs(value) >= 100 else f"{float(f'{value:.3g}'):f}".rstrip("0").rstrip(".")


def _colour(name: str) -> str:
    """The same for a backend in every chart."""
    hues = {"reference": "#999999", "SpSM": "#cc79a7", "no copies": "#009e73", "cuda": "#e69f00"}
    return next((colour for word, colour in hues.items() if word in name), "#0072b2")


def _logarithmic(axes: Axes, which: str) -> None:
    for letter in which:
        axes.set(**{f"{letter}scale": "log"})
        axis = axes.xaxis if letter == "x" else axes.yaxis
        axis.set_major_formatter(FuncFormatter(lambda value, _: figure_of(value)))
        low, high = axis.get_data_interval()
        if high < 20 * low:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5) if letter == "y" else (1,)))
        axis.set_minor_formatter(NullFormatter())
        axis.grid(True)


def _svg(figure: Figure) -> str:
    text = io.StringIO()
    figure.savefig(text, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    return text.getvalue()[text.getvalue().index("<svg") :]


def bars(rows: Sequence[tuple[str, str, float]], label: str, *, shares: bool = False) -> str:
    """A bar for each caption, series and value. Ratios grow from 1 either way; shares are per cent."""
    figure = Figure((9, 0.9 + 0.21 * len(rows)), layout="constrained")
    axes = figure.subplots()
    base = 0 if shares else 1
    drawn = axes.barh(
        range(len(rows)),
        [value - base for *_, value in rows],
        left=base,
        color=[_colour(series) for _, series, _ in rows],
    )
    axes.bar_label(drawn, [figure_of(value) + ("%" if shares else "×") for *_, value in rows], padding=3)
    axes.set_yticks(range(len(rows)), [f"{caption}: {series}" for caption, series, _ in rows])
    axes.set(xlabel=label, ylim=(len(rows) - 0.4, -0.6))
    axes.axvline(100 if shares else 1, color="black", linewidth=0.8)
    if not shares:
        _logarithmic(axes, "x")
        values = [1, *(value for *_, value in rows)]
        axes.set_xlim(min(values) / 3, 2 * max(values))
    return _svg(figure)


def panels(charts: Sequence[tuple[str, str, Lines]], label: str) -> str:
    """A log-log chart for each title, x label and set of lines."""
    rows = (len(charts) + 2) // 3
    figure = Figure((9, 0.4 + 2.1 * rows), layout="constrained")
    legend = {}
    for place, (title, unit, lines) in enumerate(charts):
        axes = figure.add_subplot(
            rows, 3, place + 1, title=title, xlabel=unit, ylabel=label if place % 3 == 0 else ""
        )
        for name, points in lines.items():
            (legend[name],) = axes.plot(
                *zip(*sorted(points), strict=True), "o-", markersize=3, color=_colour(name)
            )
        _logarithmic(axes, "xy")
    figure.legend(list(legend.values()), list(legend), loc="outside upper center", ncols=5, frameon=False)
    return _svg(figure)
