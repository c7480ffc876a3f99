"""Which dialect a text is written in. Each likely one is tried, and two that fit equally well are refused."""

from itertools import product
from typing import NamedTuple

import polars as pl

from fastclust.cli.tables.comments import has_comment_mark
from fastclust.cli.tables.numbers import is_number
from fastclust.cli.tables.records import ALIGNED, Dialect, Records, past_titles, usual_width
from fastclust.cli.tables.table import Ambiguous, Options

DELIMITERS = {"tab": "\t", "semicolon": ";", "bar": "|", "comma": ",", "space": " "}
_NAMES = {mark: name for name, mark in DELIMITERS.items()} | {ALIGNED: "space"}
_UNEXPLAINED, _PLAUSIBLE, _QUOTED = range(3)  # a delimiter inside a field, from worst to best


class Parse(NamedTuple):
    """A text's records in one dialect. The `rows` are those that no comment mark starts."""

    dialect: Dialect
    records: Records
    rows: Records
    width: int
    n_misfits: int  # the rows that are badly quoted, or of another width

    @classmethod
    def of(cls, text: str, dialect: Dialect, options: Options) -> "Parse":
        records = dialect.split(text, options.skip or 0)
        is_marked = has_comment_mark(records["text"], options)
        rows = records if is_marked.all() else records.filter(~is_marked)
        width = usual_width(rows)
        fits = rows["well_formed"] & (rows["fields"].list.len() == width)
        return cls(dialect, records, rows, width, len(rows) - int(fits.sum()))


def best_parse(text: str, delimiter: str, options: Options) -> Parse:
    """The parse with this delimiter that has the fewest misfits. In a tie, the more usual dialect wins."""
    quotings = ["double"]
    if has_escapes(text.encode(), delimiter):
        quotings.append("backslash")
    if delimiter == "\t" and '"' in text:  # only tab-separated files are commonly written with no quoting
        quotings.append("none")
    delimiters = [ALIGNED, " "] if " " in delimiter else [delimiter]
    parses = []
    for dialect in product(delimiters, [options.quoting] if options.quoting else quotings):
        parses.append(Parse.of(text, Dialect(*dialect), options))
        if not parses[-1].n_misfits:
            break
    return min(parses, key=lambda parse: parse.n_misfits)


def has_escapes(content: bytes, delimiter: str) -> bool:
    """Whether a backslash comes before a quote, a line end or the delimiter."""
    return b"\\" in content and any(f"\\{mark}".encode() in content for mark in f'"\n{delimiter}')


def find_delimiter(head: str, suffix: str, options: Options) -> Parse:
    """The parse of a file's first lines that fits them better than every other does."""
    if options.delimiter:
        return best_parse(head, options.delimiter, options)
    parses: dict[str, Parse] = {}
    for mark in DELIMITERS.values():
        tabbed = parses.get("\t")
        fits_tabs = tabbed is not None and tabbed.n_misfits <= len(tabbed.rows) / 5
        yields_to_tabs = fits_tabs and (mark == " " or suffix in (".tsv", ".tab"))
        if mark in head and not yields_to_tabs:
            parse = best_parse(head, mark, options)
            if parse.width > 1 and (mark != " " or _is_table(parse)):
                parses[mark] = parse
    if not parses:  # there is one column
        return best_parse(head, "\t", options)
    ranked = sorted(parses.values(), key=lambda parse: parse.n_misfits)
    for parse in ranked:
        if all(_beats(parse, rival) for rival in ranked if rival is not parse):
            return parse
    last_rows = {
        f"--delimiter {_NAMES[parse.dialect.delimiter]}": str(list(parse.rows["fields"][-1]))
        for parse in ranked
    }
    raise Ambiguous(f"line {ranked[0].rows['line'][-1]}", last_rows)


def _is_table(spaced: Parse) -> bool:
    """Whether spaces separate fields, and not the words of sentences, which seldom come in equal numbers."""
    body = past_titles(spaced.rows)
    if (body["fields"].list.len() == spaced.width).sum() < 0.8 * len(body):
        return False
    return not spaced.n_misfits or is_number(body["fields"].explode()).any()


def _beats(parse: Parse, rival: Parse) -> bool:
    """Whether it has fewer misfits or explains the other's delimiters better, and is worse at neither."""
    lead_in_fit = rival.n_misfits - parse.n_misfits
    lead_in_explaining = _explains(parse, rival.dialect) - _explains(rival, parse.dialect)
    return min(lead_in_fit, lead_in_explaining) >= 0 and max(lead_in_fit, lead_in_explaining) > 0


def _explains(parse: Parse, rival: Dialect) -> int:
    """How well a parse explains the rival's delimiters that are left inside its fields."""
    tokens = past_titles(parse.rows)["tokens"].explode().str.strip_chars()
    unquoted = tokens.filter(tokens.str.contains(f"[{rival.marks}]") & ~tokens.str.contains(r'^["{]'))
    if unquoted.is_empty():
        return _QUOTED
    is_usual_in_text = " " in rival.delimiter or parse.dialect.delimiter == "\t"
    return _PLAUSIBLE if is_usual_in_text or is_number(unquoted).all() else _UNEXPLAINED


def require_one_quoting(text: str, parse: Parse, options: Options) -> None:
    """Refuse a file that fits another way of quoting as well, and then has other cells."""
    if options.quoting is not None:
        return
    delimiter, quoting = parse.dialect
    has_joined_rows = _quotes_join_rows(parse)
    if has_joined_rows:
        rival = "none"
    elif quoting == "double" and has_escapes(text.encode(), delimiter):
        rival = "backslash"
    else:
        return
    other = Parse.of(text, Dialect(delimiter, rival), options)
    both = parse.rows.join(other.rows, on="line", maintain_order="left")
    differing = both.filter(pl.col("fields") != pl.col("fields_right"))
    if len(differing) and (has_joined_rows or other.n_misfits == parse.n_misfits):
        shown = (differing["text"] != differing["text_right"]).arg_max()  # the first that is joined, if any
        line, ours, theirs = differing.select("line", "fields", "fields_right").row(shown)
        readings = {f"--quoting {quoting}": str(ours), f"--quoting {rival}": str(theirs)}
        raise Ambiguous(f"line {line}", readings)


def _quotes_join_rows(parse: Parse) -> bool:
    """Whether some records span several lines, each of which looks like a whole row."""
    lines = parse.rows["text"].str.extract_all(r"[^\r\n]+")
    joined = lines.filter(lines.list.len() > 1)
    n_fields = joined.explode().str.count_matches(f"[{parse.dialect.marks}]") + 1
    return len(joined) > 0 and parse.width > 1 and (n_fields == parse.width).all()
