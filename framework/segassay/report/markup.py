"""Tables as LaTeX and Markdown, in which any name stays text."""

import html
import re
from collections.abc import Iterable, Iterator, Sequence

from segassay.report.blocks import Best, Table
from segassay.statistics.wording import printable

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


def to_latex(tables: Iterable[Table], methods: str) -> str:
    """A whole document, from which each table can be copied."""
    parts = [_PREAMBLE, rf"\paragraph{{Methods.}} {_latex(methods)}", *("\n".join(_latex_table(t)) for t in tables)]
    return "\n\n".join([*parts, "\\end{document}\n"])


def to_markdown(tables: Iterable[Table], methods: str) -> str:
    parts = [f"**Methods.** {_markdown(methods)}"]
    for number, table in enumerate(tables, 1):
        rule = [":--" if index < table.text_columns else "--:" for index in range(len(table.header))]
        header, *body = ([_markdown(cell) for cell in row] for row in (table.header, *table.rows))
        lines = (f"| {' | '.join(row)} |" for row in (header, rule, *body))
        parts += [f"**Table {number}.** {_markdown(table.caption)}", "\n".join(lines)]
    return "\n\n".join(parts) + "\n"


def _latex_table(table: Table) -> Iterator[str]:
    columns = "".join(
        "r" if index >= table.text_columns else "p{85mm}" if max(map(len, cells)) > _LONGEST_CELL else "l"
        for index, cells in enumerate(zip(*table.rows, strict=True))
    )
    caption, head = rf"\caption{{{_latex(table.caption)}}}", [r"\toprule", _latex_row(table.header), r"\midrule"]
    body = [*map(_latex_row, table.rows), r"\bottomrule"]
    if len(table.rows) > _ROWS_A_PAGE:
        yield from (rf"\begin{{longtable}}{{{columns}}}", caption + r" \\", *head, r"\endfirsthead", *head, r"\endhead")
        yield from (*body, r"\end{longtable}")
    else:
        yield from (r"\begin{table}[H]", r"\centering\small", caption, rf"\begin{{tabular}}{{{columns}}}", *head)
        yield from (*body, r"\end{tabular}", r"\end{table}")


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(map(_latex, cells)) + r" \\"


def _latex(text: str) -> str:
    escaped = re.sub("-(?=-)", "-{}", printable(text).translate(_LATEX))
    return rf"\textbf{{{escaped}}}" if isinstance(text, Best) else escaped


def _markdown(text: str) -> str:
    escaped = re.sub(r"[\\`*_\[\]|~$]", r"\\\g<0>", html.escape(printable(text), quote=False))
    return f"**{escaped}**" if isinstance(text, Best) else escaped
