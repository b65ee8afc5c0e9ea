"""Linear algebra on exact values, by elimination."""

from flint import fmpq

from derive.evaluate.numbers import Dual, Undecided, Undefined, Value, power, sign

Matrix = list[list[Value]]


def _eliminate(rows: Matrix, pivot: int) -> None:
    scale = power(rows[pivot][pivot], fmpq(-1))
    for row in rows[pivot + 1 :]:
        factor = row[pivot] * scale
        row[pivot:] = [a - factor * b for a, b in zip(row[pivot:], rows[pivot][pivot:], strict=True)]


def solve(matrix: Matrix, vector: list[Value]) -> list[Value]:
    rows, size = [[*row, entry] for row, entry in zip(matrix, vector, strict=True)], len(vector)
    for column in range(size):
        failure: ArithmeticError = Undefined("the matrix is not invertible")
        for candidate in range(column, size):
            try:
                if sign(rows[candidate][column]):
                    break
            except Undecided as error:
                failure = error
        else:
            raise failure
        rows[column], rows[candidate] = rows[candidate], rows[column]
        _eliminate(rows, column)
    solution: list[Value] = []
    for column in reversed(range(size)):
        known = sum((a * x for a, x in zip(rows[column][column + 1 : size], solution, strict=True)), fmpq(0))
        solution.insert(0, (rows[column][size] - known) * power(rows[column][column], fmpq(-1)))
    return solution


def has_quality(quality: str, matrix: Matrix) -> bool:
    size = len(matrix)
    if any(
        isinstance(entry, Dual) and entry.direction.at_ties != "follow" for row in matrix for entry in row
    ):
        raise Undecided("a rate is taken through a condition on a matrix")
    if quality == "invertible":
        try:
            return bool(solve(matrix, [fmpq(0)] * size))
        except Undefined:
            return False
    if any(sign(matrix[i][j] - matrix[j][i]) for i in range(size) for j in range(i)):
        return False
    rows = [list(row) for row in matrix]
    for pivot in range(size):
        if (found := sign(rows[pivot][pivot])) > 0:
            _eliminate(rows, pivot)
        elif found < 0 or quality == "positive_definite" or any(map(sign, rows[pivot][pivot:])):
            return False
    return True
