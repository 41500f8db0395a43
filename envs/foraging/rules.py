"""The rules of the foraging arena (Boshy and Ruppin 2003, sections 2 and 4.4).

The arena is a square of `size + 2` cells, wall included, stored row by row from the south-west.
A cell's byte holds its content in the lowest two bits, and above them copies of the contents to its
south and north. So one load of three bytes reads the 3 x 3 cells around an agent.
"""

from typing import Any

from neurula.core.arrays import Array
from neurula.core.block import Block
from neurula.core.compiled_task import Rules
from neurula.core.jit import inline
from neurula.core.randomness import below, random_bits
from neurula.core.simd import Vector, bits, gather_words, int32s, load, lowest_bit, store, where
from neurula.core.vector_math import clip

EMPTY, FOOD, POISON, WALL = range(4)  # What a cell holds.
NORTH, EAST, SOUTH, WEST = range(4)  # Headings, in the order of right turns.
X, Y, HEADING, AROUND, STILL_STEPS, NOISE = range(6)  # Rows of `block.integers`.
HERE, AHEAD_LEFT, AHEAD, AHEAD_RIGHT, SMELL = range(5)  # Sensors.
FORWARD, LEFT, RIGHT, MOUTH = range(4)  # Motors.
CONTENT, SOUTH_COPY, NORTH_COPY = 0b11, 2, 4  # A mask, and two shifts.


def _place(east: int, north: int) -> int:
    """Return where in `AROUND` the bits of a neighbouring cell are."""
    return 8 * (east + 1) + {0: 0, -1: SOUTH_COPY, 1: NORTH_COPY}[north]


def _places_ahead(right: int) -> int:
    """Return the place of a cell in the row ahead, with a byte for each heading."""
    steps = [(right, 1), (1, -right), (-right, -1), (-1, right)]
    return int.from_bytes(bytes(_place(*step) for step in steps), "little")


_UNDERFOOT = _place(0, 0)
_AHEAD_LEFT, _AHEAD, _AHEAD_RIGHT = map(_places_ahead, (-1, 0, 1))


@inline
def _scatter(
    cells: Array, side: int, corner: int, width: int, item: int, count: int, key: int
) -> int:
    """Put items on random empty cells of a square, whose south-west cell is (corner, corner)."""
    origin = corner * side + corner
    while count:
        key, draw = random_bits(key)
        cell = origin + ((draw >> 32) * width >> 31) * side + ((draw & 0xFFFFFFFF) * width >> 32)
        empty = cells[cell] == EMPTY  # No branch: a wrong guess would cost more than the draw.
        cells[cell] += item * empty
        count -= empty
    return key


@inline
def settle(cells: Array, side: int, x: int, y: int) -> int:
    """Add the copies to cells that hold only their contents. Return `AROUND` for (x, y)."""
    for start in range(side, side * (side - 1), side):
        south, row, north = cells[start - side :], cells[start:], cells[start + side :]
        for cell in range(side):
            row[cell] |= (south[cell] & CONTENT) << SOUTH_COPY | north[cell] << NORTH_COPY
    here = y * side + x
    return int(cells[here - 1] | cells[here] << 8 | cells[here + 1] << 16)


@inline
def reset(arena: Any, block: Block, lane: int, key: int) -> None:
    size, zone, side = arena["size"], arena["zone_size"], arena["size"] + 2
    cells = block.cells[lane]
    for cell in range(len(cells)):
        cells[cell] = EMPTY
    for along in range(side):
        cells[along] = cells[(side - 1) * side + along] = WALL
        cells[along * side] = cells[along * side + side - 1] = WALL

    key, key = random_bits(key)  # Neighbouring seeds must not share a stream.
    key = _scatter(cells, side, 1, zone, FOOD, arena["south_west_food"], key)
    key = _scatter(cells, side, 1 + size - zone, zone, FOOD, arena["north_east_food"], key)
    key = _scatter(cells, side, 1, size, POISON, arena["poison"], key)

    agent = block.integers
    key, x = below(key, size)
    key, y = below(key, size)
    key, agent[HEADING, lane] = below(key, 4)
    key, agent[NOISE, lane] = random_bits(key)
    agent[X, lane], agent[Y, lane] = x + 1, y + 1
    agent[AROUND, lane] = settle(cells, side, x + 1, y + 1)
    agent[STILL_STEPS, lane] = 0


@inline
def _appearance(around: Vector, heading: Vector, places: int) -> Vector:
    """Return what a sensor reads. Food and poison look alike."""
    content = around >> (places >> 8 * heading & 0xFF) & CONTENT
    return where(content == WALL, -1, int32s(content != EMPTY))


@inline
def _worth(content: Vector) -> Vector:
    return int32s(content == FOOD) - int32s(content == POISON)


@inline
def observe(arena: Any, block: Block) -> None:
    agent, sensors = block.integers, block.observations
    around, heading = load(agent, AROUND), load(agent, HEADING)
    here = around >> _UNDERFOOT & CONTENT
    store(sensors, HERE, here != EMPTY)
    store(sensors, AHEAD_LEFT, _appearance(around, heading, _AHEAD_LEFT))
    store(sensors, AHEAD, _appearance(around, heading, _AHEAD))
    store(sensors, AHEAD_RIGHT, _appearance(around, heading, _AHEAD_RIGHT))
    store(sensors, SMELL, where(here == EMPTY, where(load(agent, NOISE) < 0, -1, 1), _worth(here)))


@inline
def step(arena: Any, block: Block) -> None:
    agent, motors, size, side = block.integers, block.actions, arena["size"], arena["size"] + 2
    forward, mouth = load(motors, FORWARD) > 0, load(motors, MOUTH) > 0
    turn = int32s(load(motors, RIGHT) > 0) - int32s(load(motors, LEFT) > 0)

    heading = (load(agent, HEADING) + turn) & 3
    east = int32s(heading == EAST) - int32s(heading == WEST)
    north = int32s(heading == NORTH) - int32s(heading == SOUTH)
    x = clip(load(agent, X) + where(forward, east, 0), 1, size)
    y = clip(load(agent, Y) + where(forward, north, 0), 1, size)

    still = ~forward & (turn == 0)
    still_steps = where(still, load(agent, STILL_STEPS) + 1, 0)
    here = load(agent, AROUND) >> _UNDERFOOT & CONTENT
    eats = still & mouth & (here != EMPTY)
    if arena["wait"]:
        eats &= still_steps == arena["wait"]

    around = gather_words(block.cells, y * side + x - 1) & 0xFFFFFF
    store(block.rewards, 0, where(eats, _worth(here), 0))
    store(agent, X, x)
    store(agent, Y, y)
    store(agent, HEADING, heading)
    store(agent, AROUND, where(eats, around & ~(CONTENT << _UNDERFOOT), around))
    store(agent, STILL_STEPS, where(mouth, 0, still_steps))
    # A linear congruential generator, whose sign is the smell of an empty cell. It advances every
    # step, so that all agents in one arena get the same noise.
    store(agent, NOISE, load(agent, NOISE) * 747796405 + 1403630843)

    eaters = bits(eats)
    while eaters:
        lane, eaters = lowest_bit(eaters), eaters & (eaters - 1)
        cell = agent[Y, lane] * side + agent[X, lane]
        block.cells[lane, cell] &= ~CONTENT
        block.cells[lane, cell + side] &= ~(CONTENT << SOUTH_COPY)
        block.cells[lane, cell - side] &= ~(CONTENT << NORTH_COPY)


RULES = Rules(reset, observe, step, integers=6, ternary=True)
