"""Merges the call sites of each replay's launches into results.sites.csv."""

import csv
from collections import defaultdict
from collections.abc import Iterator, Mapping
from statistics import median

from headway.storage.directory import read_whole_records, replacing
from headway.storage.measurements import Launch, Measurements, Point
from headway.system.bench import Case
from headway_results import schema

Row = dict[str, str]


def write_sites(measurements: Measurements, identities: Mapping[Point, Row]) -> None:
    """For these points, with the cells that identify each. A number is its median over launches."""
    by_launch = {
        launch.files: _sites_by_case(launch)
        for launch in measurements.launches()
        if launch.cases and launch.files.sites.exists()
    }
    rows = []
    for point, identity in identities.items():
        good = [s.launch.files for s in measurements.samples[point].values() if s.status == "ok"]
        sites = [row for files in good for row in by_launch.get(files, {}).get(point.case, ())]
        rows += [identity | row for row in _merged(sites)]
    if by_launch:
        used = dict.fromkeys(name for row in rows for name in row)
        columns = dict.fromkeys([*(axis for axis in schema.AXES if axis in used), *used])
        with replacing(schema.sites_path(measurements.directory.results)) as file:
            table = csv.DictWriter(file, list(columns or schema.SITE))
            table.writeheader()
            table.writerows(rows)


def _sites_by_case(launch: Launch) -> dict[Case, list[Row]]:
    """A point's sites are written before its row, so those of every row are whole."""
    by_number = defaultdict(list)
    for row in read_whole_records(launch.files.sites):
        by_number[row.pop("point")].append(row)
    rows = zip(launch.cases, read_whole_records(launch.files.rows), strict=False)
    return {case: by_number[row["point"]] for case, row in rows}


def _merged(rows: list[Row]) -> Iterator[Row]:
    by_site = defaultdict(list)
    for row in rows:
        by_site[tuple(row[name] for name in schema.SITE)].append(row)
    for alike in by_site.values():
        numbers = [name for name in alike[0] if name not in schema.SITE]
        yield alike[0] | {
            name: f"{median(float(row[name]) for row in alike):.9g}" for name in numbers
        }
