"""The developmental encoding: the paper's fitness algorithm, and the operators on genomes."""

from collections.abc import Sequence
from functools import cached_property
from typing import ClassVar

import numpy as np
from numpy.random import Generator

from neurula.core.arrays import Array
from neurula.core.encoding import Marks, Trial
from neurula.core.errors import InputError
from neurula.core.networks import Networks, Port, Ports
from neurula.core.plugin import Hints
from neurula.core.randomness import draw_key
from neurula.encodings.developmental import cgp, development, genome
from neurula.encodings.developmental.culture import Culture, Snapshot, WatchedCulture
from neurula.encodings.developmental.genome import Layout
from neurula.encodings.developmental.settings import Settings

# Ctrl-C waits for development, so one genome's may take at most about this many operations.
MAX_WORK = 10**11


class Developmental(Settings):
    """Two evolved programs grow one brain, from which each task's network is extracted."""

    name: ClassVar[str] = "developmental"

    def hints(self) -> Hints:
        return {"*": {"algorithm": {"name": "one-plus-lambda"}}}

    @cached_property
    def _layouts(self) -> dict[tuple[Port, ...], Layout]:
        return {}

    def layout(self, ports: Ports) -> Layout:
        ports = tuple(ports)
        if ports not in self._layouts:
            self._layouts[ports] = Layout(self, ports)
        return self._layouts[ports]

    def genes(self, ports: Ports) -> int:
        return self.layout(ports).genes

    def check(self, ports: Ports) -> None:
        room, steps = self.layout(ports).room, self.pre_steps + self.epochs * self.while_steps
        if steps * room * self.max_dendrites * (self.nodes + room) > MAX_WORK:
            raise InputError(
                f"{steps} steps of development with encoding.max_neurons = {self.max_neurons}, "
                f"encoding.max_dendrites = {self.max_dendrites} and encoding.nodes = {self.nodes} "
                "could take many seconds for each genome. Lower one of them, or the steps."
            )

    def develop(
        self, genomes: Array, ports: Ports, trial: Trial
    ) -> tuple[Sequence[Networks], Marks]:
        networks, marks, _ = self._live(Culture(self.layout(ports), genomes), trial)
        return networks, marks

    def express(self, genomes: Array, ports: Ports) -> Sequence[Networks]:
        """Return the networks after every epoch, for a performance input that stays 0."""
        culture = Culture(self.layout(ports), genomes)
        culture.grow(culture.everyone, "pre", self.pre_steps)
        culture.grow(culture.everyone, "while", self.epochs * self.while_steps)
        return culture.networks(culture.everyone)

    def _live(self, culture: Culture, trial: Trial) -> tuple[list[Networks], Marks, Array]:
        """The paper's algorithm 1. Return the networks that count, their marks and their epochs."""
        everyone = culture.everyone
        culture.grow(everyone, "pre", self.pre_steps)
        if self.epoch_training:
            return self._train_while_improving(culture, trial)
        # An earlier epoch's score matters only to programs that read it, so the rest skip it.
        learns = self.performance and self.while_steps
        readers = culture.reading_performance() if learns else everyone[:0]
        for epoch in range(1, self.epochs):
            culture.grow(everyone, "while", self.while_steps)
            if len(readers):
                self._test(culture, readers, trial, epoch)
        culture.grow(everyone, "while", self.while_steps)
        networks = culture.networks(everyone)
        return networks, trial(networks), np.full(len(everyone), self.epochs)

    def _test(
        self, culture: Culture, chosen: Array, trial: Trial, epoch: int
    ) -> tuple[list[Networks], Marks]:
        """Score some brains as they now are, and tell their output neurons."""
        networks = culture.networks(chosen)
        marks = trial(networks, epoch / self.epochs if self.incremental else 1.0)
        if self.performance:
            culture.performance[chosen] = np.minimum(np.maximum(marks.scores, -1), 1)
        return networks, marks

    def _train_while_improving(
        self, culture: Culture, trial: Trial
    ) -> tuple[list[Networks], Marks, Array]:
        """Epoch training: each brain stops at the last epoch in which its fitness did not fall."""
        growing = culture.everyone
        culture.grow(growing, "while", self.while_steps)
        best, best_marks = self._test(culture, growing, trial, 1)
        epochs = np.ones(len(growing), np.int64)
        for epoch in range(2, self.epochs + 1):
            culture.grow(growing, "while", self.while_steps)
            networks, marks = self._test(culture, growing, trial, epoch)
            holds = marks.shaped.sum(axis=1) >= best_marks.shaped[growing].sum(axis=1)
            growing = growing[holds]
            if not len(growing):
                break
            epochs[growing] = epoch
            if len(growing) == len(epochs):
                best, best_marks = networks, marks
                continue
            best_marks = Marks(*map(np.array, best_marks))  # The trial's own stay as they are.
            for kept, new in zip(best_marks, marks, strict=True):
                kept[growing] = new[holds]
            for batch, later in zip(best, networks, strict=True):
                batch.weights[growing], batch.ids[growing] = later.weights[holds], later.ids[holds]
        best = [Networks(batch.weights, batch.port, batch.ids) for batch in best]
        # Scores on shorter limits would flatter a brain that stopped early.
        return best, trial(best) if self.incremental else best_marks, epochs

    def sample(self, count: int, ports: Ports, rng: Generator) -> Array:
        layout = self.layout(ports)
        genomes = rng.random((count, layout.genes), np.float32) * 2 - 1
        if not self.first_brain_rate:
            genomes[:, layout.first_brain :] = genomes[:1, layout.first_brain :]
        return genomes

    def redraw(self, genomes: Array, keep: Array, ports: Ports, rng: Generator) -> Array:
        layout, fresh = self.layout(ports), self.sample(len(genomes), ports, rng)
        stays = np.zeros(layout.genes, bool)
        if not self.first_brain_rate:
            stays[layout.first_brain :] = True
        elif self.typed and np.any(keep):
            neurons = np.asarray(keep, bool)[layout.tasks]
            stays = np.repeat([True, True, *neurons, True], np.diff(layout.part_edges))
        return np.where(stays, genomes, fresh)

    def mutate(self, genomes: Array, ports: Ports, rng: Generator) -> None:
        layout = self.layout(ports)
        mutants = layout.checked(genomes)
        shape = layout.program_genes, layout.program_inputs, layout.tasks
        genome.mutate(mutants, shape, layout.functions, layout.rules["pre"], draw_key(rng))
        if mutants is not genomes:
            genomes[:] = mutants

    def cross(
        self, genomes: Array, mothers: Array, fathers: Array, ports: Ports, rng: Generator
    ) -> Array:
        layout, children = self.layout(ports), genomes.take(mothers, axis=0)
        edges = layout.part_edges if self.first_brain_rate else layout.part_edges[:3]
        chosen = rng.random((len(children), len(edges) - 1)) < self.crossover_rate
        for child, part in zip(*np.nonzero(chosen), strict=True):
            genes = slice(edges[part], edges[part + 1])
            children[child, genes] = genomes[fathers[child], genes]
        return children

    def viable(self, networks: Sequence[Networks]) -> Array:
        if self.typed or len(networks) == 1:
            return super().viable(networks)
        live = [np.where(batch.weights.any(axis=2), batch.ids, -1) for batch in networks]
        ids = np.sort(np.hstack(live), axis=1)
        return (ids[:, 0] >= 0) + (ids[:, 1:] != ids[:, :-1]).sum(axis=1)

    def growth(self, genome: Array, ports: Ports, trial: Trial) -> list[Snapshot]:
        """Return one genome's first brain, and its brain after each step up to the one scored."""
        culture = WatchedCulture(self.layout(ports), genome)
        _, _, (last_epoch,) = self._live(culture, trial)
        return [snapshot for snapshot in culture.snapshots if snapshot.epoch <= last_epoch]

    def formulas(self, genome: Array, ports: Ports) -> dict[str, str]:
        """Return the "soma" and "dendrite" programs as text, with an assignment on each line."""
        layout = self.layout(ports)
        programs = layout.programs(layout.checked(np.reshape(genome, (1, -1))))
        names = {
            "soma": (development.SOMA_INPUTS, development.SOMA_OUTPUTS),
            "dendrite": (development.DENDRITE_INPUTS, development.DENDRITE_OUTPUTS),
        }
        silent = set() if self.performance else {"performance"}
        silent |= set() if self.nearest_neuron else {"nearest_x", "nearest_y"}
        texts = {}
        for index, (name, (inputs, outputs)) in enumerate(names.items()):
            code, length, results, _ = (part[0] for part in programs[index])
            read = ["0" if term in silent else term for term in inputs]
            changes = [f"change_{output}" for output in outputs]
            texts[name] = cgp.as_text(
                code[:length], results, read[: layout.program_inputs[index]], changes
            )
        return texts
