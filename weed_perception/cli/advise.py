"""`advise`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from weed_perception.cli import options
from weed_perception.errors import InputError


def advise(
    run_dir: Annotated[Path, Argument(help="The folder of a finished run.")],
    products: Annotated[
        Path | None, Option(help="The products that you may use, as CSV or xlsx.")
    ] = None,
    weeds: Annotated[str, Option(help="Species that you have seen there, with commas.")] = "",
    hectares: Annotated[
        float | None, Option(min=1e-6, max=1e6, help="Give amounts for a field of this size.")
    ] = None,
    species: options.Species = None,
    server: Annotated[
        str | None, Option(help="An OpenAI-compatible server, such as http://127.0.0.1:8080.")
    ] = None,
    llm: Annotated[str | None, Option(help="The language model's name there [llama3.2].")] = None,
    timeout: Annotated[float | None, Option(help="Seconds to wait for it [60].")] = None,
    config: options.Config = None,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Say which of your products suit a run's crop and weeds, and how much of each it takes."""
    from weed_perception.advice import advisor
    from weed_perception.advice.products import read_products
    from weed_perception.formats.description import load_settings
    from weed_perception.formats.results import ADVICE, as_json, check_file
    from weed_perception.replay.advice import add_to_run, summarise

    given = {"products": products, "server": server, "model": llm, "timeout": timeout}
    changes = {f"advice.{name}": value for name, value in given.items() if value is not None}
    settings = load_settings(config).changed(changes, "advise").with_named(species=species)
    if not settings.advice.products:
        raise InputError("--products: name the table of products that you may use")
    table = read_products(settings.advice.products)
    check_file(run_dir / ADVICE, force)
    field = summarise(run_dir, settings.species).told(weeds.split(","), hectares)
    advice = advisor.advise(table, field, settings.advice)
    add_to_run(run_dir, advice)
    options.tell_notes(advice["notes"])
    print(as_json(advice) if json else advisor.as_text(advice))
