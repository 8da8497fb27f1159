"""Compares a CSV of receipts with the truth.json that make.py wrote."""

import csv
import json
import sys
from pathlib import Path

rows = list(csv.DictReader(Path(sys.argv[1]).read_text("utf-8-sig").splitlines()))
truth = json.loads(Path(sys.argv[2]).read_text())
for field, read in [("shop", str.casefold), ("date", str), ("total", float)]:
    right = sum(bool(row[field]) and read(row[field]) == read(truth[Path(row["id"]).name][field]) for row in rows)
    print(f"{field}: {right} of {len(truth)}")
