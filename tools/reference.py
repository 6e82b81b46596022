"""Writes docs/reference/ from the declarations, with each example's real output.

Run `python tools/reference.py [FOLDER]` with dmsql and all its extras installed.
"""

import contextlib
import re
import sys
import tempfile
from itertools import groupby
from pathlib import Path

import dmsql
from dmsql.engine import manual
from dmsql.engine.parameters import REQUIRED
from dmsql.functions import load_functions

FOLDER = Path(__file__).resolve().parents[1] / "docs" / "reference"
NOTICE = "<!-- Written by tools/reference.py from the declarations. Edit those instead. -->"
SHOWN_ROWS = 8
LONGEST_CELL = 70
# These hold checksums of floats, whose last bits depend on the processor.
OPAQUE = {"seal", "hash", "data"}


def pages():
    """Each page's text, by file name."""
    functions = sorted(load_functions().values(), key=lambda f: (f.area, f.name))
    texts, index = {}, [NOTICE, "# Function reference"]
    for area, group in groupby(functions, lambda function: function.area):
        members, name = list(group), area.rpartition(".")[2] + ".md"
        title = manual.area_title(members[0])
        texts[name] = [NOTICE, f"# {title}", *(part for f in members for part in section(f))]
        links = [(f"[`{f.name}`]({name}#{f.name})", f.summary) for f in members]
        index += [f"## {title}", table(["Function", "What it does"], links)]
    texts["README.md"] = index
    return {name: "\n\n".join(filter(None, parts)) + "\n" for name, parts in texts.items()}


def section(function):
    parameters = [
        (f"`{p.name}`", p.accepts, "" if p.default is REQUIRED else default(p), p.doc)
        for p in function.parameters
    ]
    output = [("`*`", "", "The source's columns.")] * function.keeps_rows
    output += [(f"`{name}`", kind, doc) for name, kind, doc in function.output]
    statements = [*manual.setup_sql(function.example), manual.call_sql(function)]
    return [
        f"## {function.name}",
        function.summary,
        f"```\n{manual.signature(function)}\n```",
        function.details,
        table(["Parameter", "Accepts", "Default", "Meaning"], parameters) if parameters else "",
        table(["Output", "Type", "Meaning"], output),
        "```sql\n" + ";\n".join(statements) + ";\n```",
        result(statements),
        f"Source: {function.citation}" if function.citation else "",
    ]


def default(parameter):
    return f"`{manual.spelled(parameter.default)}`"


def result(statements):
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        dmsql.connect(config={"threads": 1}) as con,
    ):
        for statement in ["SET TimeZone = 'UTC'", *statements[:-1]]:
            con.execute(statement)
        found = con.sql(statements[-1])
        names = found.columns
        rows = found.project("COLUMNS(*)::VARCHAR").fetchall()
    hidden = OPAQUE if "seal" in names else ()
    cells = [
        ["…" if name in hidden else cell(value) for name, value in zip(names, row, strict=True)]
        for row in rows[:SHOWN_ROWS]
    ]
    more = f"\n\nThe first {SHOWN_ROWS} of {len(rows)} rows." if len(rows) > SHOWN_ROWS else ""
    return table(names, cells) + more


def cell(text):
    """A value with its floats rounded, so that every processor gives the same page."""
    if text is None:
        return "NULL"
    floats = r"-?\d+\.\d{6,}(e[+-]\d+)?|-?\d(\.\d+)?e-\d+|-0\.0\b"
    text = re.sub(floats, lambda found: str(round(float(found[0]), 4) + 0.0), text)
    text = text if len(text) <= LONGEST_CELL else text[: LONGEST_CELL - 1] + "…"
    return re.sub(r"([<*`\\])", r"\\\1", text)


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(" ".join(text.replace("|", "\\|").split()) for text in line) + " |"
        for line in lines
    )


if __name__ == "__main__":
    target = Path(sys.argv[1]) if len(sys.argv) > 1 else FOLDER
    written = pages()
    for old in target.glob("*.md"):
        if old.read_text("utf-8").startswith(NOTICE):
            old.unlink()
    for file_name, page in written.items():
        (target / file_name).write_text(page, "utf-8")
