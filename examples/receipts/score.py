"""Compares a CSV of receipts with the truth.json that make.py wrote."""

import csv
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

rows = list(csv.DictReader(Path(sys.argv[1]).read_text("utf-8-sig").splitlines()))
truth = json.loads(Path(sys.argv[2]).read_text())
readers: dict[str, Callable[[Any], object]] = {"shop": str.casefold, "date": str, "total": float}
for field, read in readers.items():
    right = sum(bool(row[field]) and read(row[field]) == read(truth[Path(row["id"]).name][field]) for row in rows)
    print(f"{field}: {right} of {len(truth)}")
