"""The `derive` command. Imports are lazy, so each subcommand loads only its part of the engine."""

import gc
import os
import signal
import sys
from pathlib import Path
from typing import Any

import click
from click import argument, option

from derive.console import finish, finish_recheck, print_error, print_json, progress_bar
lazy from derive import api
lazy from derive.design import separate as design
lazy from derive.design.starter import mlp_text, starter_text
lazy from derive.model.errors import described
lazy from derive.model.load import built_in_titles
lazy from derive.work import recheck as kernel
lazy from derive.work.files import require_writable, write_model
lazy from derive.work.gather import Errors
lazy from derive.work.process import warm_up

PATH = click.Path(path_type=Path)

# With no short options, an expression that starts with a minus sign is taken for an argument.
TAKES_EXPRESSIONS = {"ignore_unknown_options": True}

models_argument = argument("models", metavar="[MODEL]...", nargs=-1)
json_option = option("--json", "as_json", is_flag=True, help="Print the results as JSON, and nothing else.")
timeout_option = option("--timeout", type=float, metavar="S", help="Seconds for each claim (10).")
jobs_option = option("--jobs", type=int, metavar="N", help="Worker processes (one for each core).")
scheduler_option = option("--scheduler", metavar="ADDRESS", help="Run on this Dask cluster.")
junit_option = option("--junit", type=PATH, metavar="FILE.xml", help="Also write the results as JUnit XML.")
verbose_option = option("--verbose", is_flag=True, help="Also show the details of what passed.")


@click.group(context_settings={"max_content_width": 110})
@click.version_option(package_name="derive-proofs")
def command() -> None:
    """State a learning rule or a stable system once; get proofs, numpy code, LaTeX and checked numbers.

    MODEL is a file, a folder of files or a built-in model; with none, every built-in model.

    Exit status: 0 all as expected; 1 something is refuted, vacuous, mismatched, stale or invalid;
    2 bad input; 3 nothing is wrong, but something is unknown.
    """


def _prepare(scheduler: str | None = None, output: Path | None = None, suffix: str = ".xml") -> None:
    """Start a worker, and refuse a bad output file before the work rather than after it."""
    if scheduler is None:
        warm_up()
    if output:
        require_writable(output, suffix)


def _pairs(context: click.Context, parameter: click.Parameter, items: tuple[str, ...]) -> dict[str, str]:
    pairs = {}
    for item in items:
        name, equals, value = (part.strip() for part in item.partition("="))
        if not equals or name in pairs:
            raise click.BadParameter(f"`{item}`: write {parameter.metavar}, once for each name")
        pairs[name] = value
    return pairs


@command.command()
@models_argument
@option("--out", type=PATH, default=".", metavar="DIR", help="Write DIR/generated and DIR/proofs (here).")
@option("--backend", default="numpy", metavar="numpy|numba", help="With numba, also write STEM_numba.py.")
@option("--check", is_flag=True, help="Write nothing; exit 1 if a file is stale.")
@option("--pdf", is_flag=True, help="Also compile each proof with LaTeX.")
@option("--fragment", is_flag=True, help="Write LaTeX to \\input, with no preamble.")
@option("--fresh", is_flag=True, help="Search again, whatever certificates are stored.")
@json_option
@timeout_option
@jobs_option
@scheduler_option
@junit_option
@verbose_option
def build(models: tuple[str, ...], as_json: bool, junit: Path | None, verbose: bool, **options: Any) -> None:
    """Derive, prove, and write code, proofs and certificates."""
    _prepare(options["scheduler"], junit)
    with progress_bar("building") as bar:
        report = api.build(*models, watch=bar.watch, **options)
    finish(report, as_json, junit, verbose)


@command.command()
@models_argument
@json_option
@timeout_option
@jobs_option
@scheduler_option
@junit_option
@verbose_option
def check(models: tuple[str, ...], as_json: bool, junit: Path | None, verbose: bool, **settings: Any) -> None:
    """Decide the claims and replay the examples."""
    _prepare(settings["scheduler"], junit)
    with progress_bar("checking") as bar:
        report = api.check(*models, watch=bar.watch, **settings)
    finish(report, as_json, junit, verbose)


@command.command(context_settings=TAKES_EXPRESSIONS)
@argument("relation")
@option("--given", multiple=True, metavar="RELATION", help="A hypothesis; may be repeated.")
@option(
    "--declare", "symbols", multiple=True, callback=_pairs, metavar="NAME=DOMAIN", help="As in [symbols]."
)
@json_option
@timeout_option
def prove(as_json: bool, **claim: Any) -> None:
    """Decide one claim. Undeclared names are real."""
    _prepare()
    result = api.prove(**claim)
    if as_json:
        print_json(result.report)
    else:
        result.print()
    sys.exit(result.report.exit_status)


@command.command(context_settings=TAKES_EXPRESSIONS)
@argument("model")
@argument("expression", metavar="EXPR")
@option("--latex", is_flag=True, help="Print LaTeX.")
@option("--unfold", is_flag=True, help="Write the definitions out.")
@option("--timeout", type=float, metavar="S", help="Seconds to derive it (10).")
def show(model: str, latex: bool, **options: Any) -> None:
    """Print a derived, simplified expression."""
    _prepare()
    style = "latex" if latex else "unicode" if sys.stdout.isatty() else "text"
    print(api.load(model).show(style=style, **options))


@command.command()
@argument("files", metavar="FILE.cert.json...", type=PATH, nargs=-1, required=True)
@json_option
def recheck(files: tuple[Path, ...], as_json: bool) -> None:
    """Replay certificates, with no search and no solver."""
    errors, results = Errors(), {}
    for path in files:
        with errors.collected(path):
            results[path] = kernel.recheck(path)
    finish_recheck(results, errors, as_json)


@command.command()
@argument("model")
@argument("rule", required=False)
@option("--data", type=PATH, metavar="FILE", help="CSV, .npy or .npz, with a row for each step.")
@option("--columns", metavar="NAMES", help="Names for the data's columns, such as x1,x2,d.")
@option(
    "--set",
    "values",
    multiple=True,
    callback=_pairs,
    metavar="NAME=VALUE",
    help="A number, an array, a file, a function's body in z, uniform(a, b) or normal(mean, sd).",
)
@option("--example", metavar="ID", help="Start from this example's values and data.")
@option("--resume", type=PATH, metavar="FILE", help="Start from a saved .npz result.")
@option("--seed", default=0, metavar="N", help="For the initial values that are not given (0).")
@option("--epochs", type=int, metavar="N", help="Passes over the data; the cap of a stopping rule.")
@option("--until-fixed", is_flag=True, help="Stop once an epoch changes nothing.")
@option("--until", metavar="RELATION", help="Stop once this holds on every row.")
@option("--tolerance", type=float, metavar="X", help="Stop once an epoch changes no entry by more.")
@option("--time", type=float, metavar="T", help="How long to follow a flow (10).")
@option("--dt", type=float, metavar="H", help="The time step of a flow (0.01).")
@option("--watch", multiple=True, metavar="EXPR", help="Follow this over time; may be repeated.")
@option("--out", type=PATH, metavar="FILE", help=".npz or .json: the final state; .csv: the history.")
@option("--plot", type=PATH, metavar="FILE", help="Plot what is watched (.svg, .png or .pdf).")
@option("--phase", type=PATH, metavar="FILE", help="Plot the phase portrait.")
@option("--boundary", type=PATH, metavar="FILE", help="Plot the decision boundary.")
@option("--levels", metavar="EXPR", help="The level curves of --phase (V).")
@option("--output", metavar="EXPR", help="What --boundary colours (y).")
@option("--backend", default="auto", metavar="auto|numpy|numba", help="The code that runs (auto).")
@json_option
def run(model: str, as_json: bool, **settings: Any) -> None:
    """Train or simulate, with plots. RULE is the step or flow, if there are several."""
    with progress_bar("running") as bar:
        result = api.load(model).run(progress=bar.update, **settings)
    if as_json:
        print_json(result.as_json())
    else:
        print(result.summary())
    sys.exit(result.exit_status)


@command.command()
@models_argument
@option("--out", type=PATH, default="report.html", metavar="FILE.html", help="Or a folder (report.html).")
@timeout_option
@jobs_option
@scheduler_option
def report(models: tuple[str, ...], out: Path, **settings: Any) -> None:
    """Write the verdicts, proofs and examples as one HTML page."""
    page = out if out.suffix and not out.is_dir() else out / "report.html"
    _prepare(settings["scheduler"], page, ".html")
    with progress_bar("checking") as bar:
        checked = api.check(*models, watch=bar.watch, **settings)
        if checked.reports:
            checked.write_html(page)
    finish(checked, as_json=False)


@command.command("list")
@json_option
def list_models(as_json: bool) -> None:
    """List the built-in models."""
    titles = built_in_titles()
    if as_json:
        print_json({"models": [{"name": name, "title": title} for name, title in titles.items()]})
    else:
        width = max(map(len, titles))
        print("\n".join(f"{name:{width}}  {title}" for name, title in titles.items()))


@command.command()
@argument("file", type=PATH, required=False)
@option("--mlp", metavar="SIZES", help="A network with these layers, such as 784,128,10.")
@option("--activation", metavar="NAME", help="sigmoid, tanh, relu, softplus or any.")
@option("--loss", metavar="NAME", help="squared, cross-entropy or binary-cross-entropy.")
def new(file: Path | None, mlp: str | None, **choices: str | None) -> None:
    """Write a starter model, or that of a layered network.

    FILE is model.toml by default, or mlp.toml.
    """
    chosen = {name: word for name, word in choices.items() if word is not None}
    if chosen and mlp is None:
        raise click.UsageError("--activation and --loss go with --mlp")
    text = starter_text() if mlp is None else mlp_text(mlp, **chosen)
    print(f"wrote {write_model(file or Path('model' if mlp is None else 'mlp'), text)}")


@command.command()
@argument("file", type=PATH)
@option("--label", metavar="COLUMN", help="The labels' column, by name or number (the last).")
@option("--out", type=PATH, metavar="MODEL.toml", help="Write the answer as a model.")
@json_option
def separate(file: Path, label: str | None, out: Path | None, as_json: bool) -> None:
    """Separate labelled points, or show that no hyperplane does."""
    result = design.separate(file, label)
    written = f"\nwrote {write_model(out, result.model_text())}" if out else ""
    if as_json:
        print_json(result.as_json())
    else:
        print(result.summary() + written)


def main() -> None:
    gc.set_threshold(100_000)  # imports and algebra make many objects, and little garbage
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # clean up as after Ctrl-C
    try:
        sys.exit(command.main(prog_name="derive", standalone_mode=False) or 0)
    except click.Abort:
        sys.exit(130)
    except click.ClickException as error:
        error.show()
    except Exception as error:
        if os.environ.get("DERIVE_TRACEBACK"):
            raise
        print_error(described(error))
    sys.exit(2)
