"""Which dialect a text is written in. Each likely one is tried, and two that fit equally well are refused."""

from itertools import product
from typing import NamedTuple

import polars as pl

from fastclust.cli.tables.layout import is_marked, usual_width
from fastclust.cli.tables.numbers import is_number
from fastclust.cli.tables.records import ALIGNED, Dialect, Records
from fastclust.cli.tables.table import Ambiguous, Options

DELIMITERS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
_NAMES = {mark: name for name, mark in DELIMITERS.items()} | {ALIGNED: "space"}


class Reading(NamedTuple):
    """A text's records in one dialect. The `rows` are those that no comment mark starts."""

    dialect: Dialect
    records: Records
    rows: Records
    width: int
    n_misfits: int  # the rows that are badly quoted, or of another width

    @classmethod
    def of(cls, text: str, dialect: Dialect, options: Options) -> "Reading":
        records = dialect.split(text, options.skip or 0)
        marked = is_marked(records["text"], options)
        rows = records if marked.all() else records.filter(~marked)
        width = usual_width(rows)
        fits = rows["well_formed"] & (rows["fields"].list.len() == width)
        return cls(dialect, records, rows, width, len(rows) - int(fits.sum()))


def best_reading(text: str, delimiter: str, options: Options) -> Reading:
    """The first with the fewest misfits. Only tab-separated files are commonly written with no quoting."""
    quotings = ["double"] + ["backslash"] * has_escapes(text.encode(), delimiter)
    quotings += ["none"] * (delimiter == "\t" and '"' in text)
    delimiters = [ALIGNED, " "] if " " in delimiter else [delimiter]
    readings = []
    for dialect in product(delimiters, [options.quoting] if options.quoting else quotings):
        readings.append(Reading.of(text, Dialect(*dialect), options))
        if not readings[-1].n_misfits:
            break
    return min(readings, key=lambda reading: reading.n_misfits)


def has_escapes(content: bytes, delimiter: str) -> bool:
    return b"\\" in content and any(f"\\{mark}".encode() in content for mark in f'"\n{delimiter}')


def find_delimiter(head: str, suffix: str, options: Options) -> Reading:
    """The reading of a file's first lines that fits them better than every other does."""
    if given := options.delimiter:
        return best_reading(head, given, options)
    readings: dict[str, Reading] = {}
    for mark in DELIMITERS.values():
        tabbed = readings.get("\t")
        fits_tabs = tabbed is not None and 5 * tabbed.n_misfits <= len(tabbed.rows)
        if mark in head and not (fits_tabs and (mark == " " or suffix in (".tsv", ".tab"))):
            reading = best_reading(head, mark, options)
            if reading.width > 1 and (mark != " " or _is_table(reading)):
                readings[mark] = reading
    if not readings:  # there is one column
        return best_reading(head, "\t", options)
    ranked = sorted(readings.values(), key=lambda reading: reading.n_misfits)
    best = next((it for it in ranked if all(it is rival or _beats(it, rival) for rival in ranked)), None)
    if best is None:
        shown = {f"--delimiter {_NAMES[it.dialect.delimiter]}": it.rows["fields"][-1] for it in ranked}
        raise Ambiguous(
            f"line {ranked[0].rows['line'][-1]}", {key: str(list(row)) for key, row in shown.items()}
        )
    return best


def _is_table(spaced: Reading) -> bool:
    """Spaces also part the words of names and sentences, which seldom come in equal numbers."""
    body = spaced.rows[len(spaced.rows) // 3 :]
    if (body["fields"].list.len() == spaced.width).sum() < 0.8 * len(body):
        return False
    return not spaced.n_misfits or is_number(body["fields"].explode()).any()


def _beats(reading: Reading, rival: Reading) -> bool:
    """Whether it is better than the rival on one count, and no worse on the other."""
    ours = -reading.n_misfits, _accounts_for(reading, rival.dialect)
    theirs = -rival.n_misfits, _accounts_for(rival, reading.dialect)
    return ours != theirs and ours[0] >= theirs[0] and ours[1] >= theirs[1]


def _accounts_for(reading: Reading, rival: Dialect) -> int:
    """How well a reading explains the rival's delimiters: as quoted (2), as natural (1), or not at all."""
    tokens = reading.rows[len(reading.rows) // 3 :]["tokens"].explode().str.strip_chars()
    holders = tokens.filter(tokens.str.contains(f"[{rival.marks}]") & ~tokens.str.contains(r'^["{]'))
    if holders.is_empty():
        return 2
    is_usual_in_text = " " in rival.delimiter or reading.dialect.delimiter == "\t"
    return int(is_usual_in_text or is_number(holders).all())


def require_one_quoting(text: str, reading: Reading, options: Options) -> None:
    """Refuse a file that fits another way of quoting as well, and then has other cells."""
    if options.quoting is not None:
        return
    (delimiter, quoting), rows = reading.dialect, reading.rows
    rival = "backslash" if quoting == "double" and has_escapes(text.encode(), delimiter) else None
    lines = rows["text"].str.extract_all(r"[^\r\n]+")
    joined = lines.filter(lines.list.len() > 1)
    n_fields = joined.explode().str.count_matches(f"[{reading.dialect.marks}]") + 1
    if has_runaway := len(joined) and reading.width > 1 and (n_fields == reading.width).all():
        rival = "none"  # every line inside quotes looks like a row of its own
    if rival is None:
        return
    other = Reading.of(text, Dialect(delimiter, rival), options)
    both = rows.join(other.rows, on="line", maintain_order="left")
    differing = both.filter(pl.col("fields") != pl.col("fields_right"))
    if len(differing) and (has_runaway or other.n_misfits == reading.n_misfits):
        at = (differing["text"] != differing["text_right"]).arg_max()  # the first that is joined, if any
        line, ours, theirs = differing.select("line", "fields", "fields_right").row(at)
        raise Ambiguous(
            f"line {line}", {f"--quoting {quoting}": str(ours), f"--quoting {rival}": str(theirs)}
        )
