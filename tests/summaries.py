"""The parts of a result's summary, and tables that several tests read."""

import json


def summary_item(result, name, *options):
    items = json.loads(result.report("summary", "-format", "json", *options))["items"]
    return next((item for item in items if item["name"] == name), None)


def summary_table(result, name):
    return summary_item(result, name)["rows"]


def verdict(result, *options):
    return summary_item(result, "Verdict", *options)["value"]


def summary_lines(result, *options):
    text = result.report("summary", "-format", "csv", *options)
    return [" ".join(line.rstrip("\t").split("\t")[1:]) for line in text.splitlines()]


def tasks(result, *options):
    rows = result.rows("hotspots", "-group-by", "computing-task", *options)
    return {row["Computing Task"]: row for row in rows}
