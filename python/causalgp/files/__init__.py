"""Read tables as people save them (CSV, Excel, Parquet, Stata, SPSS, SAS), and write results safely."""

from causalgp.files.study import Roles, Study, read_new_rows, read_study
from causalgp.files.table import ReadOptions

__all__ = ["ReadOptions", "Roles", "Study", "read_new_rows", "read_study"]
