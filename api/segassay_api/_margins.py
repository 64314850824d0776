"""The margins of a contingency table, in one loop that runs with or without numba."""

from segassay_api.arrays import Integers


def add_margins(
    predicted: Integers, columns: Integers, counts: Integers, rows: Integers, by_row: Integers, by_column: Integers
) -> tuple[int, int]:
    """For cells sorted by row, fill in each cell's row, each row's label, sum and maximum, and each column's sum and
    maximum; return the number of rows and the total. NumPy would take a dozen calls."""
    row, total = -1, 0
    for k in range(len(counts)):
        row += k == 0 or predicted[k] != predicted[k - 1]
        column, count = columns[k], counts[k]
        rows[k], by_row[0, row] = row, predicted[k]
        by_row[1, row] += count
        by_row[2, row] = max(by_row[2, row], count)
        by_column[0, column] += count
        by_column[1, column] = max(by_column[1, column], count)
        total += count
    return int(row) + 1, int(total)
