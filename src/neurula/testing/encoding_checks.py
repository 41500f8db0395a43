"""What every encoding promises."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.random import default_rng

from neurula.core.arrays import Array
from neurula.core.encoding import MAX_GENE, BaseEncoding, Marks, mutate_in_place
from neurula.core.errors import InputError
from neurula.core.networks import Networks, Port, Ports
from neurula.testing.common import COMMON_CHECKS, require, without_global_randomness

_COUNT = 17
_FEED_FORWARD, _RECURRENT = Port(3, 2), Port(5, 4, False, "threshold", True)
_PORTS = ((Port(1, 1),), (_FEED_FORWARD,), (_RECURRENT,), (_FEED_FORWARD, Port(6, 1, False)))


def _cases(encoding: BaseEncoding) -> Iterator[tuple[Ports, Array]]:
    """Yield the ports of each set of tasks that the encoding accepts, with genomes for them."""
    accepted = 0
    for ports in _PORTS:
        try:
            encoding.check(ports)
        except InputError:
            continue
        accepted += 1
        yield ports, np.ascontiguousarray(encoding.sample(_COUNT, ports, default_rng(0)), "f4")
    require(accepted, encoding, "check() refuses every kind of task that these checks try.")


def _trial(networks: Sequence[Networks], fraction: float = 1.0) -> Marks:
    """Mark networks by their weights alone."""
    scores = np.array([np.sin(batch.weights, dtype=float).sum(axis=(1, 2)) for batch in networks]).T
    return Marks(scores.copy(), scores.copy(), np.zeros(scores.shape, bool))


def _mutants(encoding: BaseEncoding, genomes: Array, ports: Ports, seed: int) -> Array:
    mutants = genomes.copy()
    mutate_in_place(encoding, mutants, genomes.shape[1], ports, default_rng(seed))
    return mutants


def check_samples_have_one_length(encoding: BaseEncoding) -> None:
    """`sample` gives finite rows of the length that `genes` states."""
    for ports, _ in _cases(encoding):
        for count in (1, _COUNT):
            genomes = np.asarray(encoding.sample(count, ports, default_rng(count)))
            shape = count, encoding.genes(ports)
            require(genomes.shape == shape, encoding, f"sample gave {genomes.shape}, not {shape}.")
            require(np.isfinite(genomes).all(), encoding, "sample must give finite genes.")


def check_randomness_comes_from_the_generator(encoding: BaseEncoding) -> None:
    """The same generator state gives the same samples, children, mutants and networks."""

    def everything(seed: int) -> list[bytes]:
        made = []
        for ports, genomes in _cases(encoding):
            rng, rows = default_rng(seed), np.arange(_COUNT)
            made += [
                encoding.sample(_COUNT, ports, rng),
                encoding.cross(genomes, rows, rows[::-1].copy(), ports, rng),
                encoding.redraw(genomes, np.arange(len(ports)) > 0, ports, rng),
                _mutants(encoding, genomes, ports, seed),
                *(batch.weights for batch in encoding.express(genomes, ports)),
            ]
        return [values.tobytes() for values in made]

    first = without_global_randomness(encoding, lambda: everything(1))
    require(first == everything(1), encoding, "draw only from `rng`: one seed gave two results.")
    require(first[0] != everything(2)[0], encoding, "sample must depend on `rng`.")


def check_networks_fit_the_tasks(encoding: BaseEncoding) -> None:
    """`express` gives a batch per task and a network per genome, and leaves the genomes alone."""
    for ports, genomes in _cases(encoding):
        before, networks = genomes.copy(), encoding.express(genomes, ports)
        is_list = isinstance(networks, list | tuple) and len(networks) == len(ports)
        require(is_list, encoding, "express must return a list with one Networks per task.")
        for batch, port in zip(networks, ports, strict=True):
            require(isinstance(batch, Networks), encoding, "express must return Networks objects.")
            require(len(batch) == _COUNT, encoding, "express must give a network per genome.")
            require(batch.port[:2] == port[:2], encoding, f"express gave {batch.port} for {port}.")
        require(np.array_equal(genomes, before), encoding, "express must not change the genomes.")


def check_a_network_depends_on_its_genome_alone(encoding: BaseEncoding) -> None:
    """A genome gives the same network by itself as in a population."""
    for ports, genomes in _cases(encoding):
        together = encoding.express(genomes, ports)
        for row in (0, _COUNT // 2, _COUNT - 1):
            alone = encoding.express(genomes[row : row + 1], ports)
            for batch, single in zip(together, alone, strict=True):
                same = np.array_equal(batch.pruned(row).weights, single.pruned().weights)
                require(same, encoding, "a network must not depend on the other genomes.")


def check_any_genes_are_accepted(encoding: BaseEncoding) -> None:
    """Other people's operators make genes far outside [-1, 1], and each must give a network."""
    values = [0, 1, -1, 7.5, -1e6, MAX_GENE, -MAX_GENE]
    for ports, genomes in _cases(encoding):
        strange = default_rng(0).choice(values, genomes.shape).astype(np.float32)
        strange[: len(values)] = np.array(values)[:, None]
        try:
            with np.errstate(invalid="raise"):
                encoding.develop(strange, ports, _trial)
                encoding.describe(strange, ports)
                _mutants(encoding, strange, ports, 0)
        except (ArithmeticError, LookupError, ValueError) as error:
            error.add_note(f"The encoding {encoding.name}: genes up to {MAX_GENE:g} must work.")
            raise


def check_mutation_changes_genomes(encoding: BaseEncoding) -> None:
    """`mutate` changes some genes, keeps them finite, and accepts no rows at all."""
    changed = False
    for ports, genomes in _cases(encoding):
        mutants = _mutants(encoding, genomes.repeat(20, axis=0), ports, 0)
        require(np.isfinite(mutants).all(), encoding, "mutate must keep genes finite.")
        changed |= (mutants != genomes.repeat(20, axis=0)).any()
        _mutants(encoding, genomes[:0], ports, 0)
    require(changed, encoding, "mutate changed nothing. Change the array that it is given.")


def check_crossover_spares_the_parents(encoding: BaseEncoding) -> None:
    """`cross` gives new rows, and a copy when both parents are one genome, as elites need."""
    for ports, genomes in _cases(encoding):
        before, mothers, fathers = genomes.copy(), np.array([3, 0, 5]), np.array([3, 1, 2])
        children = encoding.cross(genomes, mothers, fathers, ports, default_rng(0))
        require(children.shape == before[:3].shape, encoding, "cross must give a child per pair.")
        is_new = np.array_equal(genomes, before) and not np.shares_memory(children, genomes)
        require(is_new, encoding, "cross must leave the parents as they are, and return new rows.")
        is_copy = np.array_equal(children[0], before[3])
        require(is_copy, encoding, "a genome crossed with itself must give a copy.")


def check_develop_returns_what_it_scored(encoding: BaseEncoding) -> None:
    """The champion is made from the networks that `develop` returns, so the marks are theirs."""
    for ports, genomes in _cases(encoding):
        networks, marks = encoding.develop(genomes, ports, _trial)
        matches = np.allclose(marks.scores, _trial(networks).scores)
        require(matches, encoding, "develop must return the marks of the networks that it returns.")


def check_figures_are_per_genome(encoding: BaseEncoding) -> None:
    """`viable`, `describe`, `levels` and `coding` have a row per genome."""
    for ports, genomes in _cases(encoding):
        networks = encoding.express(genomes, ports)
        figures = {"viable": encoding.viable(networks), **encoding.describe(genomes, ports)}
        for name, values in figures.items():
            require(np.shape(values) == (_COUNT,), encoding, f"{name} must be one per genome.")
        coding, levels = encoding.coding(genomes, ports), encoding.levels(genomes, ports)
        require(coding.shape == genomes.shape, encoding, "coding must have the genomes' shape.")
        if levels is not None:
            neurons = 1 + max(batch.ids.max() for batch in networks)
            fits = levels.ndim == 2 and len(levels) == _COUNT and levels.shape[1] >= neurons
            require(fits, encoding, "levels must be (genomes, neurons).")


ENCODING_CHECKS = (
    *COMMON_CHECKS,
    check_samples_have_one_length,
    check_networks_fit_the_tasks,
    check_randomness_comes_from_the_generator,
    check_a_network_depends_on_its_genome_alone,
    check_any_genes_are_accepted,
    check_mutation_changes_genomes,
    check_crossover_spares_the_parents,
    check_develop_returns_what_it_scored,
    check_figures_are_per_genome,
)
