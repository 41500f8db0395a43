"""The rules of the foraging arena (Boshy and Ruppin 2003, sections 2 and 4.4).

The arena is a square of `size + 2` cells, wall included, stored row by row from the south-west.
"""

from typing import Any

from neurula.core.arrays import Array
from neurula.core.block import Block
from neurula.core.compiled_task import Rules
from neurula.core.jit import inline
from neurula.core.randomness import below, random_bits
from neurula.core.simd import Vector, bits, gather_bytes, int32s, load, lowest_bit, store, where
from neurula.core.vector_math import clip

EMPTY, FOOD, POISON, WALL = range(4)  # What a cell holds.
NORTH, EAST, SOUTH, WEST = range(4)  # Headings, in the order of right turns.
X, Y, HEADING, UNDERFOOT, STILL_STEPS, NOISE = range(6)  # Rows of `block.integers`.
HERE, AHEAD_LEFT, AHEAD, AHEAD_RIGHT, SMELL = range(5)  # Sensors.
FORWARD, LEFT, RIGHT, MOUTH = range(4)  # Motors.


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
    agent[UNDERFOOT, lane] = cells[(y + 1) * side + x + 1]
    agent[STILL_STEPS, lane] = 0


@inline
def _direction(heading: Vector) -> tuple[Vector, Vector]:
    """Return the steps east and north of moving one cell ahead."""
    east = int32s(heading == EAST) - int32s(heading == WEST)
    return east, int32s(heading == NORTH) - int32s(heading == SOUTH)


@inline
def _appearance(content: Vector) -> Vector:
    """Food and poison look alike."""
    return where(content == WALL, -1, int32s(content != EMPTY))


@inline
def _worth(content: Vector) -> Vector:
    return int32s(content == FOOD) - int32s(content == POISON)


@inline
def observe(arena: Any, block: Block) -> None:
    agent, sensors, side = block.integers, block.observations, arena["size"] + 2
    east, north = _direction(load(agent, HEADING))
    ahead = (load(agent, Y) + north) * side + load(agent, X) + east
    rightwards = north - east * side
    here = load(agent, UNDERFOOT)
    store(sensors, HERE, _appearance(here))
    store(sensors, AHEAD_LEFT, _appearance(gather_bytes(block.cells, ahead - rightwards)))
    store(sensors, AHEAD, _appearance(gather_bytes(block.cells, ahead)))
    store(sensors, AHEAD_RIGHT, _appearance(gather_bytes(block.cells, ahead + rightwards)))
    store(sensors, SMELL, where(here == EMPTY, where(load(agent, NOISE) < 0, -1, 1), _worth(here)))


@inline
def step(arena: Any, block: Block) -> None:
    agent, motors, size = block.integers, block.actions, arena["size"]
    forward, mouth = load(motors, FORWARD) > 0, load(motors, MOUTH) > 0
    turn = int32s(load(motors, RIGHT) > 0) - int32s(load(motors, LEFT) > 0)

    heading = (load(agent, HEADING) + turn) & 3
    east, north = _direction(heading)
    x = clip(load(agent, X) + where(forward, east, 0), 1, size)
    y = clip(load(agent, Y) + where(forward, north, 0), 1, size)

    still = ~forward & (turn == 0)
    still_steps = where(still, load(agent, STILL_STEPS) + 1, 0)
    eats = still & mouth
    if arena["wait"]:
        eats &= still_steps == arena["wait"]
    here = gather_bytes(block.cells, y * (size + 2) + x)

    store(block.rewards, 0, where(eats, _worth(here), 0))
    store(agent, X, x)
    store(agent, Y, y)
    store(agent, HEADING, heading)
    store(agent, UNDERFOOT, where(eats, EMPTY, here))
    store(agent, STILL_STEPS, where(mouth, 0, still_steps))
    # A linear congruential generator, whose sign is the smell of an empty cell. It advances every
    # step, so that all agents in one arena get the same noise.
    store(agent, NOISE, load(agent, NOISE) * 747796405 + 1403630843)

    eaters = bits(eats & (here != EMPTY))
    while eaters:
        lane = lowest_bit(eaters)
        eaters &= eaters - 1
        block.cells[lane, agent[Y, lane] * (size + 2) + agent[X, lane]] = EMPTY


RULES = Rules(reset, observe, step, integers=6)
