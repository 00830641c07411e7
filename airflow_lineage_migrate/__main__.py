"""`python -m airflow_lineage_migrate` is the `lineage-migrate` command."""

import sys

from airflow_lineage_migrate.cli import main

sys.exit(main())
