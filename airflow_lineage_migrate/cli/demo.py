"""`lineage-migrate demo`: migrate the sample warehouse under a real Airflow scheduler."""

from __future__ import annotations

import argparse
from pathlib import Path

from airflow_lineage_migrate.demo.tour import run_demo


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dir", type=Path, metavar="D", help="keep the sandbox, Airflow's home and the report here")
    parser.add_argument("--serve", action="store_true", help="keep Airflow's UI up afterwards, until Ctrl-C")


def run(args: argparse.Namespace) -> int:
    run_demo(args.dir, args.serve)
    return 0
