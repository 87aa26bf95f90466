from tests.api.harness import check, each_row
from tests.linalg.rows import ROWS


@each_row(ROWS)
def test_agrees_with_numpy(engine, row):
    check(row)
