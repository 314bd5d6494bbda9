"""A table of plain text, and its CSV, Markdown, HTML and terminal forms."""

import csv
import io
import re
import textwrap
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from html import escape

from transcal_core.base.spreadsheet import spreadsheet_safe
from transcal_core.views.glossary import TERMS

TEXT_WIDTH = 80
_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$", "λ": r"$\lambda$", "†": r"$\dagger$"}
    | {"–": "--", "≈": r"$\approx$"}
)


@dataclass(frozen=True)
class TextTable:
    columns: list[str]
    rows: list[list[str]]
    note: str = ""
    records: Sequence[Mapping[str, object]] = ()
    """The same rows as plain values, for a download. Rates are fractions."""

    def to_csv(self) -> str:
        """Return the records or, if there are none, the rows as they are shown."""
        lines: Sequence[Sequence[object]] = [self.columns, *self.rows]
        if self.records:
            names = list(dict.fromkeys(name for record in self.records for name in record))
            lines = [names, *([record.get(name) for name in names] for record in self.records)]
        text = io.StringIO()
        csv.writer(text).writerows(
            [spreadsheet_safe(cell) if isinstance(cell, str) else cell for cell in line]
            for line in lines
        )
        return text.getvalue()

    def to_markdown(self) -> str:
        def line(cells: Sequence[str]) -> str:
            escaped = (re.sub(r"([\\`*_\[\]<>|&~$])", r"\\\1", " ".join(c.split())) for c in cells)
            return f"| {' | '.join(escaped)} |"

        lines = [line(self.columns), "|---" * len(self.columns) + "|", *map(line, self.rows)]
        return "\n".join([*lines, "", self.note]).strip() + "\n"

    def to_latex(self) -> str:
        """Return a `tabular` for the package booktabs, with the note as a comment."""

        def line(cells: Sequence[str]) -> str:
            # Braces keep a cell that starts with [ or * from being read as part of the line break.
            texts = (" ".join(cell.split()).translate(_LATEX) for cell in cells)
            return (
                " & ".join(f"{{{text}}}" if text.startswith(("[", "*")) else text for text in texts)
                + r" \\"
            )

        lines = [
            rf"\begin{{tabular}}{{{'l' * len(self.columns)}}}",
            r"\toprule",
            line(self.columns),
        ]
        lines += [r"\midrule", *map(line, self.rows), r"\bottomrule", r"\end{tabular}"]
        return "\n".join([f"% {' '.join(self.note.split())}", *lines]) + "\n"

    def to_html(self) -> str:
        """Return a table element in which every cell is text. A heading explains its term."""

        def heading(name: str) -> str:
            meaning = TERMS.get("Temperature" if name == "T" else name.removesuffix(" %"), "")
            return f'<th title="{escape(meaning)}">{escape(name)}</th>'

        rows = ("".join(f"<td>{escape(cell)}</td>" for cell in row) for row in self.rows)
        body = "".join(f"<tr>{row}</tr>" for row in rows)
        head = "".join(map(heading, self.columns))
        return f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"

    def to_text(self) -> str:
        lines = [self.columns, *self.rows]
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        body = ["  ".join(map(str.ljust, line, widths)).rstrip() for line in lines]
        return "\n".join([*body, "", textwrap.fill(self.note, TEXT_WIDTH)]).strip()
