"""An SDF file as a table: each record's structure as a SMILES, its name, and its properties."""

import re
from collections.abc import Iterator
from itertools import islice

from gtutor.chemistry.parsing import MAX_ATOMS, first_problem, plain_smiles
from gtutor.datasets.reading.files import MAX_CELL, Row, Text, too_long

MAX_LINES = 100_000  # of a record
MAX_PROPERTIES = 10_000  # different names in a file
_COUNTS = re.compile(r"[ \d]{6}[ \d]*(V[23]000)?\s*", re.IGNORECASE)  # a structure's fourth line
_PROPERTY = re.compile(r">[^<>]*<(.+)>[^<>]*")
_END = re.compile(r"M\s+END\s*")


def is_sdf(text: Text) -> bool:
    fourth = next(islice(text, 3, None), "")
    if _COUNTS.fullmatch(fourth) and "V" in fourth.upper():
        return True
    has_end = any(map(_END.fullmatch, islice(text, 10_000)))
    return has_end and "$$$$" in map(str.strip, islice(text, 10_000))


class Sdf:
    """Each loop over the rows reads the file afresh."""

    def __init__(self, text: Text) -> None:
        self.text = text
        names: dict[str, None] = {}
        for line, record in self._records():
            names |= dict.fromkeys(self._properties(record, line))
            if len(names) > MAX_PROPERTIES:
                raise ValueError(
                    f"{text.path} has more than the limit of {MAX_PROPERTIES:,} different "
                    f"properties. Export only those that you need."
                )
        self.properties = list(names)
        taken = {name.casefold() for name in names}
        own = ["smiles", "name"]
        own = [f"{name} of the record" if name in taken else name for name in own]
        self.header = [*own, *names]

    def __iter__(self) -> Iterator[Row]:
        for line, record in self._records():
            values = self._properties(record, line)
            counts = next((i for i, x in enumerate(record) if _is_counts(i, x)), 3)
            record = [""] * (3 - counts) + record[max(0, counts - 3) :]  # blank lines come and go
            cells = [record[0].strip(), *(values.get(name, "") for name in self.properties)]
            try:
                yield Row(line, [_smiles(record), *cells])
            except ValueError as error:
                yield Row(line, ["", *cells], str(error))

    def _records(self) -> Iterator[tuple[int, list[str]]]:
        start = 1
        record: list[str] = []
        for number, line in enumerate(self.text, 1):
            if line.strip() == "$$$$":
                if any(map(str.strip, record)):
                    yield start, record
                start, record = number + 1, []
                continue
            record.append(line)
            if len(record) > MAX_LINES:
                raise ValueError(
                    f"{self.text.path}, line {start}: a record has more than the limit of "
                    f"{MAX_LINES:,} lines. Remove it, or put a line $$$$ after each molecule."
                )
        if any(map(str.strip, record)):
            yield start, record

    def _properties(self, record: list[str], line: int) -> dict[str, str]:
        found: dict[str, list[str]] = {}
        value: list[str] = []
        end = next((i for i, x in enumerate(record) if _END.fullmatch(x)), len(record))
        for text in record[end + 1 :]:
            if named := _PROPERTY.fullmatch(text):
                value = found.setdefault(named[1].strip(), [])
            elif text.strip():
                value.append(text.strip())
        values = {name: "\n".join(lines) for name, lines in found.items()}
        if max(map(len, values.values()), default=0) > MAX_CELL:
            raise ValueError(too_long(self.text.path, line))
        return values


def _is_counts(place: int, line: str) -> bool:
    """A title can be a number too, so out of its place the line must name its version."""
    return bool(line.strip() and _COUNTS.fullmatch(line)) and (place == 3 or "V" in line.upper())


def _smiles(record: list[str]) -> str:
    from rdkit import Chem, rdBase

    ends = [i for i, line in enumerate(record) if _END.fullmatch(line)]
    if len(ends) != 1:
        cause = "holds several structures. Put a line $$$$ after each" if ends else "is cut short"
        raise ValueError(f"The record {cause}.")
    if ends[0] > 10 * MAX_ATOMS:  # a line for each atom and bond, with hydrogens
        raise ValueError(f"The molecule has more than the limit of {MAX_ATOMS:,} atoms.")
    block = "\n".join(["", *record[1 : ends[0]], "M  END", ""])
    try:
        with rdBase.BlockLogs():
            molecule = Chem.MolFromMolBlock(block)
            if molecule is not None and molecule.GetNumAtoms():
                return plain_smiles(molecule)
            reason = first_problem(Chem.MolFromMolBlock(block, sanitize=False))
    except RuntimeError as error:
        molecule, reason = None, " ".join(str(error).split())
    if molecule is not None:
        raise ValueError("The record has no atoms.")
    raise ValueError(f"RDKit cannot read the structure: {reason or 'its lines are damaged'}.")
