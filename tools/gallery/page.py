"""The gallery as one page, and as text."""

import shlex
from collections import Counter
from collections.abc import Iterable
from html import escape
from urllib.parse import quote

from gallery.measures import GRADES, MEASURES
from gallery.row import Row

STYLE = """
body { font: 15px/1.4 system-ui, sans-serif; margin: 2em; color: #222 }
table { border-collapse: collapse; margin: 1em 0 }
th, td { padding: .15em .7em; border-bottom: 1px solid #ddd; text-align: left }
section { margin-top: 2.5em; border-top: 1px solid #999 }
figure { display: inline-block; margin: .3em .6em .3em 0; vertical-align: top }
img { max-width: 100% }
figcaption, code { font-size: 13px; color: #555 }
.good { background: #d5efd5 } .passable { background: #fbf0c4 } .wrong, .failed { background: #f7cfca }
.refused, .skipped { background: #e2e2e2 }
"""


class Markup(str):
    """HTML. Any other text is escaped when it goes into an element."""


def element(tag: str, /, *children: str, **attributes: str) -> Markup:
    opening = "".join(f' {name.rstrip("_")}="{escape(value)}"' for name, value in attributes.items())
    inner = "".join(child if isinstance(child, Markup) else escape(child) for child in children)
    return Markup(f"<{tag}{opening}>" + ("" if tag in ("img", "meta") else f"{inner}</{tag}>"))


def totals(rows: list[Row]) -> dict[str, dict[str, int]]:
    return {
        kind: {
            "pairs": len(own),
            **{**dict.fromkeys((*GRADES, "refused"), 0), **Counter(row.verdict for row in own)},
            "wrong with no warning": sum(row.is_silently_wrong for row in own),
            "not wrong, but with a warning": sum(
                row.verdict in GRADES[:2] and bool(row.warnings) for row in own
            ),
        }
        for kind, is_head in (("Bodies", False), ("Heads", True))
        if (own := [row for row in rows if row.is_head == is_head])
    }


def summary(rows: list[Row]) -> list[str]:
    return [
        f"{kind}: " + "; ".join(f"{n} {what}" for what, n in counts.items())
        for kind, counts in totals(rows).items()
    ]


def markdown(rows: list[Row]) -> str:
    """For the manual: the totals, the pairs that have scores, and the names of the others."""
    lines = [f"- {line}." for line in summary(rows)]
    for is_head in (False, True):
        if own := [row for row in rows if row.is_head == is_head and row.scores]:
            names = [name for name in MEASURES if any(name in row.scores for row in own)]
            table = [["Pair", "Verdict", *names], ["---"] * (len(names) + 2)]
            table += [
                [row.name, row.verdict, *(f"{row.scores[n]:.1f}" if n in row.scores else "" for n in names)]
                for row in own
            ]
            lines += ["", *("| " + " | ".join(cells) + " |" for cells in table)]
    for verdict in ("refused", "failed", "skipped"):
        if names := [row.name for row in rows if row.verdict == verdict]:
            lines += ["", f"{verdict.title()}: {', '.join(names)}."]
    return "\n".join(lines) + "\n"


def _table(headings: Iterable[str], lines: Iterable[Iterable[Markup]]) -> Markup:
    head = element("tr", *(element("th", heading) for heading in headings))
    return element("table", head, *(element("tr", *cells) for cells in lines))


def _scores(rows: list[Row]) -> Markup:
    names = [name for name in MEASURES if any(name in row.scores for row in rows)]

    def cell(row: Row, name: str) -> Markup:
        if name not in row.scores:
            return element("td")
        measure, value = MEASURES[name], row.scores[name]
        return element("td", f"{value:.1f}{measure.unit}", class_=measure.grade(value), title=measure.meaning)

    lines = (
        [
            element("td", element("a", row.name, href="#" + quote(row.name))),
            element("td", row.verdict, class_=row.verdict),
            *(cell(row, name) for name in names),
            element("td", str(len(row.warnings))),
        ]
        for row in rows
    )
    return _table(["pair", "verdict", *names, "warnings"], lines)


def _section(row: Row) -> Markup:
    figures = (
        element(
            "figure",
            element("img", src=quote(path), alt=caption, loading="lazy"),
            element("figcaption", caption),
        )
        for path, caption in row.pictures.items()
    )
    return element(
        "section",
        element("h3", row.name, ": wrong, with no warning" if row.is_silently_wrong else ""),
        element("code", f"{shlex.join(row.command)}  # {row.seconds} s"),
        _scores([row]),
        element("p", row.message),
        element("ul", *(element("li", "warning: " + warning) for warning in row.warnings)),
        *figures,
        id=row.name,
    )


def page(rows: list[Row]) -> str:
    legend = (
        [element("td", text) for text in (name, m.meaning, f"{m.goal}{m.unit}", f"{m.limit}{m.unit}")]
        for name, m in MEASURES.items()
    )
    head = element(
        "head",
        element("meta", charset="utf-8"),
        element("title", "Pliant's gallery"),
        element("style", Markup(STYLE)),
    )
    body = element(
        "body",
        element("h1", "Pliant's gallery"),
        element(
            "p",
            "Every job ran with default options. Sources are blue, results tan and truths green. "
            "Hard parts are white, and eyes deep blue.",
        ),
        *(element("p", line) for line in summary(rows)),
        *(
            _scores(own)
            for is_head in (False, True)
            if (own := [row for row in rows if row.is_head == is_head])
        ),
        _table(["score", "what it measures", "goal", "limit"], legend),
        *map(_section, rows),
    )
    return f"<!doctype html>\n{element('html', head, body, lang='en')}\n"
