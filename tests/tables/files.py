"""Write tables for the tests."""

import csv
import io
from pathlib import Path

import openpyxl

from gtutor.cli import main

CASES = Path(__file__).with_name("cases")


def text_of(rows, delimiter=",", end="\n", **options):
    buffer = io.StringIO()
    csv.writer(buffer, delimiter=delimiter, lineterminator=end, **options).writerows(rows)
    return buffer.getvalue()


def xlsx(*sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets, 1):
        sheet = book.create_sheet(f"Sheet {number}")
        for row in rows:
            sheet.append(
                [float(c) if c[-1:].isdigit() and c[0] in "-0123456789" else c or None for c in row]
            )
    book.save(buffer := io.BytesIO())
    return buffer.getvalue()


def column(*labels, delimiter=","):
    rows = [["C" * (i + 2), y] for i, y in enumerate(labels)]
    return text_of([["smiles", "y"], *rows], delimiter)


def labels_of(dataset):
    return [None if x != x else round(x, 3) for x in dataset.labels[:, 0].tolist()]


def run(*argv):
    return main([str(each) for each in argv])
