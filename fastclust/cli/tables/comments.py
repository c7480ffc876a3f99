"""Telling comments from rows, either of which may start with a mark such as "#"."""

import polars as pl

from fastclust.cli.tables.numbers import is_number
from fastclust.cli.tables.records import Records, cell_kinds
from fastclust.cli.tables.table import Ambiguous, Options
from fastclust.runtime.checks import Array


def has_comment_mark(texts: pl.Series, options: Options) -> pl.Series:
    """Whether each text starts with the mark that the user gave, or by default with "#" or "%"."""
    marks = "[#%]" if options.comment is None else pl.escape_regex(options.comment)
    return texts.str.contains(f"^ *{marks}").fill_null(False) & (options.comment != "none")


def are_comments(records: Records, is_numeric: Array, options: Options, first_line: int) -> pl.Series:
    """Whether each record is a comment.

    A marked record, such as "#1 Bank,12", is a row if its width and its numeric columns agree with the
    other rows. One that could be either is a comment up to `first_line`, and is refused after it.
    """
    is_marked = has_comment_mark(records["text"], options)
    if options.comment is not None or not is_marked.any():
        return is_marked
    marked = records.filter(is_marked)
    numbers, words, _ = cell_kinds(marked, len(is_numeric))
    has_numbers = numbers[:, is_numeric].any(axis=1)
    has_words = words[:, is_numeric].any(axis=1)
    is_prose = marked["text"].str.contains("^ *. ").to_numpy()  # a space follows the mark
    is_split_prose = is_prose & marked["fields"].list.first().is_in(["#", "%"]).to_numpy()
    has_row_width = (marked["fields"].list.len().to_numpy() == len(is_numeric)) & ~is_split_prose

    is_row = has_row_width & ~has_words & (has_numbers | ~is_prose)
    is_comment = ~has_row_width | (is_prose & has_words & ~has_numbers)
    is_doubtful = ~is_row & ~is_comment & (marked["line"].to_numpy() > first_line)
    if is_doubtful.any():
        line, text = marked.select("line", "text").row(int(is_doubtful.argmax()))
        readings = {f"--comment '{text.lstrip()[0]}'": "a comment", "--comment none": "a row"}
        raise Ambiguous(f"line {line}, {text.strip()[:60]!r},", readings)
    return is_marked.scatter(is_marked.arg_true(), ~is_row)


def header_in_comment(comments: Records, is_numeric: Array) -> list[str] | None:
    """The columns' names, if the last comment above the rows gives them, as those of SNAP and NumPy do."""
    if comments.is_empty():
        return None
    first, *others = comments["fields"][-1]
    is_sentence = not others and " " in first.lstrip("# ")
    if is_sentence or first == "%":  # KONECT's comments start with "%", and name no column
        return None
    if first == "#" and len(others) == len(is_numeric):
        names = others
    elif first.startswith(("# of ", "%")):  # the mark is part of the name
        names = [first, *others]
    else:
        names = [first.lstrip("# ") or first, *others]
    return names if len(names) == len(is_numeric) and not is_number(pl.Series(names)).all() else None
