"""The `derive` command. Each subcommand imports only the parts of the engine that it needs."""

import os
import signal
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, BadParameter, Exit, Option, Typer

from derive.console import finish, print_error, print_json, progress_bar

app = Typer(
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"max_content_width": 110},
    epilog="Exit status: 0 all as expected; 1 something is refuted, vacuous, mismatched, stale or invalid; "
    "2 bad input; 3 nothing is wrong, but something is unknown.",
)

# With no short options, an expression that starts with a minus sign is taken for an argument.
TAKES_EXPRESSIONS = {"ignore_unknown_options": True}


def option(name: str, metavar: str | None, text: str) -> Any:
    return Option(name, metavar=metavar, help=text, show_default=False)


Models = Annotated[
    list[str] | None,
    Argument(
        metavar="[MODEL]...", help="Files, folders or built-in models; by default, every built-in model."
    ),
]
OneModel = Annotated[str, Argument(metavar="MODEL", help="A file, or a built-in model.")]
Json = Annotated[bool, option("--json", None, "Print the results as JSON, and nothing else.")]
Timeout = Annotated[float | None, option("--timeout", "S", "Seconds for each claim (10).")]
Jobs = Annotated[int | None, option("--jobs", "N", "Worker processes (one for each core).")]
Scheduler = Annotated[str | None, option("--scheduler", "ADDRESS", "Run on this Dask cluster.")]
JUnit = Annotated[Path | None, option("--junit", "FILE.xml", "Also write the results as JUnit XML.")]
Verbose = Annotated[bool, option("--verbose", None, "Also show the details of what passed.")]


def _print_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(version("derive-proofs"))
        raise Exit


@app.callback()
def _start(
    version: Annotated[bool, Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """State a learning rule or a stable system once; get proofs, numpy code, LaTeX and checked numbers."""


def _prepare(scheduler: str | None, output: Path | None = None, suffix: str = ".xml") -> None:
    """Start a worker, and refuse a bad output file before the work rather than after it."""
    from derive.work.process import warm_up

    if scheduler is None:
        warm_up()
    if output:
        from derive.work.files import require_writable

        require_writable(output, suffix)


@app.command()
def build(
    models: Models = None,
    out: Annotated[Path, option("--out", "DIR", "Write DIR/generated and DIR/proofs (here).")] = Path(),
    backend: Annotated[
        str, option("--backend", "numpy|numba", "With numba, also write STEM_numba.py.")
    ] = "numpy",
    check: Annotated[bool, option("--check", None, "Write nothing; exit 1 if a file is stale.")] = False,
    pdf: Annotated[bool, option("--pdf", None, "Also compile each proof with LaTeX.")] = False,
    fragment: Annotated[
        bool, option("--fragment", None, "Write LaTeX to \\input, with no preamble.")
    ] = False,
    fresh: Annotated[
        bool, option("--fresh", None, "Search again, whatever certificates are stored.")
    ] = False,
    as_json: Json = False,
    timeout: Timeout = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    junit: JUnit = None,
    verbose: Verbose = False,
) -> None:
    """Derive, prove, and write code, proofs and certificates."""
    _prepare(scheduler, junit)
    from derive import api

    target: dict[str, Any] = {
        "backend": backend,
        "check": check,
        "pdf": pdf,
        "fragment": fragment,
        "fresh": fresh,
    }
    with progress_bar("building") as bar:
        report = api.build(
            *models or (), out=out, timeout=timeout, jobs=jobs, scheduler=scheduler, watch=bar.watch, **target
        )
    finish(report, as_json, junit, verbose)


def _checked(models: Models, timeout: Timeout, jobs: Jobs, scheduler: Scheduler) -> Any:
    from derive import api

    with progress_bar("checking") as bar:
        return api.check(*models or (), timeout=timeout, jobs=jobs, scheduler=scheduler, watch=bar.watch)


@app.command()
def check(
    models: Models = None,
    as_json: Json = False,
    timeout: Timeout = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
    junit: JUnit = None,
    verbose: Verbose = False,
) -> None:
    """Decide the claims and replay the examples."""
    _prepare(scheduler, junit)
    finish(_checked(models, timeout, jobs, scheduler), as_json, junit, verbose)


@app.command(context_settings=TAKES_EXPRESSIONS)
def prove(
    relation: Annotated[str, Argument(metavar="RELATION", help='Such as "x^2 + y^2 >= 2*x*y".')],
    given: Annotated[list[str] | None, option("--given", "R", "A hypothesis; may be repeated.")] = None,
    declare: Annotated[list[str] | None, option("--declare", "NAME=DOMAIN", 'Such as "x[n]=> 0".')] = None,
    as_json: Json = False,
    timeout: Timeout = None,
) -> None:
    """Decide one claim. Undeclared names are real."""
    _prepare(None)
    from derive import api

    result = api.prove(relation, given or (), symbols=_pairs(declare, "--declare"), timeout=timeout)
    if as_json:
        print_json(result.report)
    else:
        result.print()
    sys.exit(result.report.exit_status)


def _pairs(items: list[str] | None, flag: str) -> dict[str, str]:
    from derive.model.errors import InputError

    pairs = {}
    for item in items or ():
        name, equals, value = (part.strip() for part in item.partition("="))
        if not equals or name in pairs:
            raise InputError(f"`{flag} {item}`: write NAME=VALUE, once for each name")
        pairs[name] = value
    return pairs


@app.command(context_settings=TAKES_EXPRESSIONS)
def show(
    model: OneModel,
    expression: Annotated[str, Argument(metavar="EXPR", help='Such as "grad(E, w[i,j])".')],
    latex: Annotated[bool, option("--latex", None, "Print LaTeX.")] = False,
    unfold: Annotated[bool, option("--unfold", None, "Write the definitions out.")] = False,
) -> None:
    """Print a derived, simplified expression."""
    from derive import api

    style = "latex" if latex else "unicode" if sys.stdout.isatty() else "text"
    print(api.load(model).show(expression, unfold=unfold, style=style))


@app.command()
def recheck(
    files: Annotated[
        list[Path], Argument(metavar="FILE.cert.json...", help="Certificates from `derive build`.")
    ],
    as_json: Json = False,
) -> None:
    """Replay certificates with the small checker: no search, no solver."""
    from derive.console import finish_recheck
    from derive.work import recheck as kernel
    from derive.work.gather import Errors

    errors, results = Errors(), {}
    for path in files:
        with errors.collected():
            results[path] = kernel.recheck(path)
    finish_recheck(results, errors, as_json)


@app.command()
def run(
    model: OneModel,
    rule: Annotated[
        str | None, Argument(metavar="[RULE]", help="The step or flow, if there are several.")
    ] = None,
    data: Annotated[
        Path | None, option("--data", "FILE", "CSV, .npy or .npz, with a row for each step.")
    ] = None,
    columns: Annotated[
        str | None, option("--columns", "NAMES", "Names for the data's columns, such as x1,x2,d.")
    ] = None,
    values: Annotated[
        list[str] | None,
        option(
            "--set", "NAME=VALUE", "A number, an array, a file, a body in z, uniform(a, b) or normal(m, sd)."
        ),
    ] = None,
    example: Annotated[
        str | None, option("--example", "ID", "Start from this example's values and data.")
    ] = None,
    resume: Annotated[Path | None, option("--resume", "FILE", "Start from a saved .npz result.")] = None,
    seed: Annotated[int, option("--seed", "N", "For the initial values that are not given (0).")] = 0,
    epochs: Annotated[
        int | None, option("--epochs", "N", "Passes over the data; the cap of a stopping rule.")
    ] = None,
    until_fixed: Annotated[
        bool, option("--until-fixed", None, "Stop once an epoch changes nothing.")
    ] = False,
    until: Annotated[str | None, option("--until", "RELATION", "Stop once this holds on every row.")] = None,
    tolerance: Annotated[
        float | None, option("--tolerance", "X", "Stop once no entry changes by more.")
    ] = None,
    time: Annotated[float | None, option("--time", "T", "How long to follow a flow (10).")] = None,
    dt: Annotated[float | None, option("--dt", "H", "The time step of a flow (0.01).")] = None,
    watch: Annotated[
        list[str] | None, option("--watch", "EXPR", "Follow this over time; may be repeated.")
    ] = None,
    out: Annotated[
        Path | None, option("--out", "FILE", ".npz or .json: the final state; .csv: the history.")
    ] = None,
    plot: Annotated[
        Path | None, option("--plot", "FILE", "Plot what is watched (.svg, .png or .pdf).")
    ] = None,
    phase: Annotated[Path | None, option("--phase", "FILE", "Plot the phase portrait.")] = None,
    boundary: Annotated[Path | None, option("--boundary", "FILE", "Plot the decision boundary.")] = None,
    levels: Annotated[str | None, option("--levels", "EXPR", "The level curves of --phase (V).")] = None,
    output: Annotated[str | None, option("--output", "EXPR", "What --boundary colours (y).")] = None,
    backend: Annotated[str, option("--backend", "auto|numpy|numba", "The code that runs (auto).")] = "auto",
    as_json: Json = False,
) -> None:
    """Train or simulate, with plots."""
    settings = {name: value for name, value in locals().items() if name not in ("model", "as_json")}
    settings |= {"values": _pairs(values, "--set"), "watch": watch or ()}
    from derive import api

    with progress_bar("running") as bar:
        result = api.load(model).run(progress=bar.update, **settings)
    print_json(result.as_json()) if as_json else print(result.summary())
    sys.exit(result.exit_status)


@app.command()
def report(
    models: Models = None,
    out: Annotated[Path, option("--out", "FILE.html", "The page, or its folder (report.html).")] = Path(
        "report.html"
    ),
    timeout: Timeout = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Write the verdicts, proofs and examples as one HTML page."""
    page = out if out.suffix else out / "report.html"
    _prepare(scheduler, page, ".html")
    checked = _checked(models, timeout, jobs, scheduler)
    if checked.reports:
        checked.write_html(page)
    finish(checked, as_json=False)


@app.command("list")
def list_models(as_json: Json = False) -> None:
    """List the built-in models."""
    from derive.model.load import built_in_titles

    titles = built_in_titles()
    if as_json:
        print_json({"models": [{"name": name, "title": title} for name, title in titles.items()]})
    else:
        width = max(map(len, titles), default=0)
        print("\n".join(f"{name:{width}}  {title}" for name, title in titles.items()))


@app.command()
def new(
    file: Annotated[
        Path | None, Argument(metavar="[FILE]", help="By default model.toml, or mlp.toml.")
    ] = None,
    mlp: Annotated[
        str | None, option("--mlp", "SIZES", "A network with these layers, such as 784,128,10.")
    ] = None,
    activation: Annotated[
        str | None, option("--activation", "NAME", "sigmoid, tanh, relu, softplus or any.")
    ] = None,
    loss: Annotated[
        str | None, option("--loss", "NAME", "squared, cross-entropy or binary-cross-entropy.")
    ] = None,
) -> None:
    """Write a starter model, or that of a layered network."""
    from derive.design.starter import mlp_text, starter_text
    from derive.work.files import write_model

    choices = {name: word for name, word in (("activation", activation), ("loss", loss)) if word is not None}
    if choices and mlp is None:
        raise BadParameter("--activation and --loss go with --mlp")
    text = starter_text() if mlp is None else mlp_text(mlp, **choices)
    print(f"wrote {write_model(file or Path('model' if mlp is None else 'mlp'), text)}")


@app.command()
def separate(
    file: Annotated[Path, Argument(metavar="FILE", help="A table with a labelled point in each row.")],
    label: Annotated[str | None, option("--label", "COLUMN", "Its name or number (the last).")] = None,
    out: Annotated[Path | None, option("--out", "MODEL.toml", "Write the answer as a model.")] = None,
    as_json: Json = False,
) -> None:
    """Find a separating hyperplane, or show that there is none."""
    from derive.design import separate as design
    from derive.work.files import write_model

    result = design.separate(file, label)
    written = f"\nwrote {write_model(out, result.model_text())}" if out else ""
    print_json(result.as_json()) if as_json else print(result.summary() + written)


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    try:
        app(prog_name="derive")
    except Exception as error:
        from derive.model.errors import described

        if os.environ.get("DERIVE_TRACEBACK"):
            raise
        print_error(described(error))
        sys.exit(2)
