"""`train species`."""

import math
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from weed_perception.cli import learning, options
from weed_perception.errors import InputError

_NETWORK_STEPS = 3400
_ENSEMBLE_SHARE = 0.4  # of --minutes, beside a network


def species(
    dataset: Annotated[
        Path, Argument(help="A folder of pictures for each species. A test split is never used.")
    ],
    out: options.OutFile,
    network: Annotated[
        bool, Option("--network", help="Add a fine-tuned network; downloads ImageNet weights.")
    ] = False,
    minutes: learning.Minutes = None,
    steps: learning.Steps = None,
    credit: learning.Credit = "",
    seed: learning.Seed = 0,
    force: options.Force = False,
    json: options.Json = False,
) -> None:
    """Compare feature selections, classifiers and ensembles, and store the stacked one."""
    if steps and not network:
        raise InputError("--steps: goes with --network")
    learning.check_place(out, force, with_report=True)

    from weed_perception.formats.results import result_file
    from weed_perception.learning.species.specimens import Specimens

    specimens = Specimens.read(dataset)

    from weed_perception.learning.budget import Budget  # slow, so these follow the checks
    from weed_perception.learning.model import write_graph
    from weed_perception.learning.species import report, training

    share = _ENSEMBLE_SHARE if network else 1
    seconds = 60 * minutes * share if minutes else math.inf
    budget = learning.budget(minutes and minutes * (1 - share), steps, Budget(steps=_NETWORK_STEPS))
    with learning.session(out, budget, seed, force) as session:
        graph = training.train_network(specimens, session) if network else None
        if network and not graph:
            return
        trained = training.train_species(
            specimens, graph, credit, seconds, seed % 2**32, session.progress
        )
        with result_file(out, force) as path:
            write_graph(path, trained.graph, trained.metadata())
    learning.report(out, report.species_page(trained))
    options.tell_notes(trained.notes)
    card = trained.card
    facts = [f"{len(card.species)} species", *(f"{k} {v:.3f}" for k, v in card.scores.items())]
    print(card.model_dump_json(indent=2) if json else f"{out}: {', '.join(facts)}")
