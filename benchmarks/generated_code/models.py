"""The models that the benchmark generates code from."""

from itertools import pairwise

LINEAR = """
[symbols]
"w[n]" = "real"
theta = "real"
"x[n]" = "real, sample"
d = "real, sample"
eta = "> 0"
"""

PERCEPTRON = f"""{LINEAR}
[define]
y = "where(sum(w[i]*x[i], i) - theta >= 0, 1, 0)"
[step.train]
"w[i]" = "w[i] + eta*(d - y)*x[i]"
theta = "theta - eta*(d - y)"
"""

LMS = f"""{LINEAR}
[define]
e = "(d - sum(w[i]*x[i], i))^2/2"
[step.train]
"w[i]" = "w[i] - eta*grad(e, w[i])"
"""

HOPFIELD = """
[symbols]
"w[n,n]" = "real, symmetric, zero diagonal"
"theta[n]" = "real"
"v[n]" = "{-1, 1}"
k = "index n, sample"
[define]
"h[i]" = "sum(w[i,j]*v[j], j) - theta[i]"
[step.train]
"v[k]" = "where(h[k] > 0, 1, where(h[k] < 0, -1, v[k]))"
"""

LORENZ = """
[symbols]
x = "real"
y = "real"
z = "real"
[flow.train]
x = "10*(y - x)"
y = "x*(28 - z) - y"
z = "x*y - 8*z/3"
"""

RELAXATION = """
[symbols]
"w[n,n]" = "real"
"u[n]" = "real"
"bias[n]" = "real"
[flow.train]
"u[i]" = "sum(w[i,j]*tanh(u[j]), j) - u[i] + bias[i]"
"""


def network(layers: int, activation: str = "sigmoid", inputs_first: bool = True, batch: bool = False) -> str:
    """Gradient descent on the squared error of a network with weights W1, W2, ... and biases b1, b2, ..."""
    s, rows = ("s,", "B,") if batch else ("", "")
    symbols = [f'"x[{rows}n0]" = "sample"', f'"d[{rows}n{layers}]" = "sample"', 'eta = "> 0"']
    definitions, step, below = [], [], "x"
    for before, layer in pairwise(range(layers + 1)):
        shape, entry = (f"n{before},n{layer}", "i,j") if inputs_first else (f"n{layer},n{before}", "j,i")
        weight, bias = f"W{layer}[{entry}]", f"b{layer}[j]"
        symbols += [f'"W{layer}[{shape}]" = "real"', f'"b{layer}[n{layer}]" = "real"']
        definitions.append(f'"I{layer}[{s}j]" = "sum({weight}*{below}[{s}i], i) + {bias}"')
        definitions.append(f'"O{layer}[{s}j]" = "{activation}(I{layer}[{s}j])"')
        step += [f'"{each}" = "{each} - eta*grad(e, {each})"' for each in (weight, bias)]
        below = f"O{layer}"
    definitions.append(f'e = "sum((d[{s}k] - {below}[{s}k])^2, {s} k)/2"')
    return "\n".join(["[symbols]", *symbols, "[define]", *definitions, "[step.train]", *step])
