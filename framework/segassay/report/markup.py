"""Tables as LaTeX and Markdown, in which any name stays text."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby

from segassay.report.blocks import Best, Table
from segassay.results.wording import PICKED, printable

_TABULAR_MARK = "% From segassay; needs booktabs. "
_LATEX = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        "[": "{[}",  # After \\ or a rule, [ and * would start an argument.
        "]": "{]}",
        "*": "{*}",
        "±": r"$\pm$",
        "…": r"\ldots{}",
        "↑": r"$\uparrow$",
        "↓": r"$\downarrow$",
        "→": r"$\rightarrow$",
    }
)
_PREAMBLE = r"""\documentclass{article}
\usepackage[a4paper,landscape,margin=15mm]{geometry}
\usepackage{booktabs,float,longtable}
\begin{document}
\small"""
_ROWS_A_PAGE, _LONGEST_CELL = 32, 50
_BREAKS = re.compile(r"(?<=[_/=-])|(?<=[a-z])(?=[A-Z])")


def to_latex(tables: Iterable[Table], methods: str) -> str:
    """A whole document, from which each table can be copied."""
    parts = [_PREAMBLE, rf"\paragraph{{Methods.}} {_latex(methods)}", *("\n".join(_latex_table(t)) for t in tables)]
    return "\n\n".join([*parts, "\\end{document}\n"])


def to_markdown(tables: Iterable[Table], methods: str) -> str:
    """Return the methods paragraph and every table as Markdown."""
    parts = [f"**Methods.** {_markdown(methods)}"]
    for number, table in enumerate(tables, 1):
        rule = [":--" if index < table.text_columns else "--:" for index in range(len(table.header))]
        header, *body = ([_markdown(cell) for cell in row] for row in (table.header, *table.rows))
        lines = (f"| {' | '.join(row)} |" for row in (header, rule, *body))
        parts += [f"**Table {number}.** {_markdown(table.caption)}", "\n".join(lines)]
    return "\n\n".join(parts) + "\n"


def to_tabular(table: Table) -> str:
    """A table without a float around it, for a paper to input. Its caption is a comment."""
    return "\n".join([f"{_TABULAR_MARK}{_latex(table.caption)}", *_tabular(table), ""])


def _latex_table(table: Table) -> Iterator[str]:
    caption = rf"\caption{{{_latex(table.caption)}}}"
    if len(table.rows) > _ROWS_A_PAGE:
        head = _head(table)
        yield from (rf"\begin{{longtable}}{{{_columns(table)}}}", caption + r" \\", *head, r"\endfirsthead", *head)
        yield from (r"\endhead", *_body(table), r"\end{longtable}")
    else:
        yield from (r"\begin{table}[H]", r"\centering\small", caption, *_tabular(table), r"\end{table}")


def _tabular(table: Table) -> list[str]:
    return [rf"\begin{{tabular}}{{{_columns(table)}}}", *_head(table), *_body(table), r"\end{tabular}"]


def _columns(table: Table) -> str:
    kinds = ["r"] * len(table.header)
    for index in range(table.text_columns):
        kinds[index] = "p{85mm}" if any(len(row[index]) > _LONGEST_CELL for row in table.rows) else "l"
    return "".join(kinds)


def _head(table: Table) -> list[str]:
    upper, lower = zip(*(table.stacked.get(title, ("", title)) for title in table.header), strict=True)
    spanning = _spanning_titles(upper) if any(upper) else []
    return [r"\toprule", *spanning, " & ".join(map(_latex, lower)) + r" \\", r"\midrule"]


def _spanning_titles(titles: Sequence[str]) -> list[str]:
    """Return a row in which equal titles span their columns, and the rules below those."""
    cells, rules, start = [], [], 1
    for title, columns in groupby(titles):
        width = len(list(columns))
        cells.append(rf"\multicolumn{{{width}}}{{{'c' if width > 1 else 'r'}}}{{{_latex(title)}}}")
        if title and width > 1:
            rules.append(rf"\cmidrule(lr){{{start}-{start + width - 1}}}")
        start += width
    return [" & ".join(cells) + r" \\", *rules]


def _body(table: Table) -> list[str]:
    rows = ((_cell(cell, index >= table.text_columns) for index, cell in enumerate(row)) for row in table.rows)
    return [*(" & ".join(row) + r" \\" for row in rows), r"\bottomrule"]


def _cell(text: str, numeric: bool) -> str:
    """A number gets a true minus sign, and a star that leaves its digits in line."""
    plain = text.removesuffix(f" {PICKED}")
    if numeric:
        escaped = re.sub(r"(?<!\w)-(?=\d)", "$-$", _latex(plain))
    else:  # TeX cannot hyphenate a long name, which would run over the scores beside it.
        escaped = (
            r"\allowbreak{}".join(map(_latex, _BREAKS.split(plain))) if len(plain) > _LONGEST_CELL else _latex(plain)
        )
    if isinstance(text, Best):
        escaped = rf"\textbf{{{escaped}}}"
    return escaped if plain == text else escaped + r"\rlap{$^*$}"


def _latex(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(_LATEX))


def _markdown(text: str) -> str:
    escaped = re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", html.escape(printable(text), quote=False))
    return f"**{escaped}**" if isinstance(text, Best) else escaped
