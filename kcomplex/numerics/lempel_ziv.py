"""Lempel and Ziv's parsing of 1976, in near-linear time, by a suffix automaton.

A phrase is the longest string that also starts at an earlier place, and one symbol more. The
automaton of the symbols so far says in one step whether the phrase may grow. A state's edges form a
digital search tree on the bits of their symbols, so a large alphabet costs only its logarithm.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from kcomplex.runtime.jit import inlined, lean_kernel, signed
from kcomplex.runtime.progress import chunks

_LENGTH, _LINK, _ROOT = range(3)  # Of a state. Number 0 is none, and 1 is the empty string's.
_SYMBOL, _TARGET, _CHILDREN = range(3)  # Of an edge. Number 0 is none.
_STATES, _EDGES, _LAST, _MATCH, _MATCHED = range(5)


class _SuffixAutomaton(NamedTuple):
    states: NDArray[np.int32]
    edges: NDArray[np.int32]
    registers: NDArray[np.int64]


def phrase_counts(rows: NDArray[np.int32]) -> NDArray[np.int64]:
    """The number of phrases in each row of symbols, which count from 0."""
    size, counts = rows.shape[1], np.zeros(len(rows), np.int64)
    automaton = _SuffixAutomaton(
        np.empty((2 * size + 2, 3), np.int32),
        np.empty((3 * size + 2, 4), np.int32),
        np.zeros(_MATCHED + 1, np.int64),
    )
    flat = np.require(rows, np.int32, ["C", "W"]).reshape(-1)
    for part in chunks(flat.size):
        _parse(flat, part.start, part.stop, size, automaton, counts)
    return counts


@lean_kernel
def _parse(
    symbols: NDArray[np.int32],
    start: int,
    stop: int,
    size: int,
    automaton: _SuffixAutomaton,
    counts: NDArray[np.int64],
) -> None:
    states, edges, registers = automaton
    row, place = divmod(start, size)
    for at in range(start, stop):
        if place == 0:
            registers[_STATES] = registers[_EDGES] = registers[_MATCHED] = 0
            registers[_LAST] = registers[_MATCH] = _new_state(automaton, 0, 0)
        symbol = signed(symbols[at])
        counts[row] += registers[_MATCHED] == 0
        edge = _edge(automaton, registers[_MATCH], symbol)
        match, matched = (signed(edges[edge, _TARGET]), registers[_MATCHED] + 1) if edge else (1, 0)
        _extend(automaton, symbol)
        if (
            edge != 0 and states[states[match, _LINK], _LENGTH] >= matched
        ):  # Its state was just split.
            match = signed(states[match, _LINK])
        registers[_MATCH], registers[_MATCHED] = match, matched
        row, place = (row, place + 1) if place + 1 < size else (row + 1, 0)


@inlined
def _extend(automaton: _SuffixAutomaton, symbol: int) -> None:
    """Blumer and others' step: add a symbol to the string."""
    states, edges, registers = automaton
    state = registers[_LAST]
    last = registers[_LAST] = _new_state(automaton, states[state, _LENGTH] + 1, 1)
    while state != 0 and _edge(automaton, state, symbol) == 0:
        _add_edge(automaton, state, symbol, last)
        state = signed(states[state, _LINK])
    if not state:
        return
    edge = _edge(automaton, state, symbol)
    target = states[last, _LINK] = edges[edge, _TARGET]
    if states[target, _LENGTH] == states[state, _LENGTH] + 1:
        return
    clone = _new_state(automaton, states[state, _LENGTH] + 1, signed(states[target, _LINK]))
    copied = registers[_EDGES]
    states[clone, _ROOT] = _copied_edge(automaton, signed(states[target, _ROOT]))
    while copied < registers[_EDGES]:  # The new edges are their own queue.
        copied += 1
        for side in range(_CHILDREN, _CHILDREN + 2):
            edges[copied, side] = _copied_edge(automaton, signed(edges[copied, side]))
    states[target, _LINK] = states[last, _LINK] = clone
    while state != 0 and edges[edge, _TARGET] == target:
        edges[edge, _TARGET], state = clone, signed(states[state, _LINK])
        edge = _edge(automaton, state, symbol) if state else 0


@inlined
def _new_state(automaton: _SuffixAutomaton, length: int, link: int) -> int:
    states, _, registers = automaton
    state = registers[_STATES] = registers[_STATES] + 1
    states[state, _LENGTH], states[state, _LINK], states[state, _ROOT] = length, link, 0
    return signed(state)


@inlined
def _edge(automaton: _SuffixAutomaton, state: int, symbol: int) -> int:
    edge, bits = signed(automaton.states[state, _ROOT]), symbol
    while edge != 0 and automaton.edges[edge, _SYMBOL] != symbol:
        edge, bits = signed(automaton.edges[edge, _CHILDREN + (bits & 1)]), bits >> 1
    return edge


@inlined
def _add_edge(automaton: _SuffixAutomaton, state: int, symbol: int, target: int) -> None:
    states, edges, registers = automaton
    new = registers[_EDGES] = registers[_EDGES] + 1
    edges[new, _SYMBOL], edges[new, _TARGET] = symbol, target
    edges[new, _CHILDREN] = edges[new, _CHILDREN + 1] = 0
    edge, bits = signed(states[state, _ROOT]), symbol
    if not edge:
        states[state, _ROOT] = new
        return
    while edges[edge, _CHILDREN + (bits & 1)]:
        edge, bits = signed(edges[edge, _CHILDREN + (bits & 1)]), bits >> 1
    edges[edge, _CHILDREN + (bits & 1)] = new


@inlined
def _copied_edge(automaton: _SuffixAutomaton, edge: int) -> int:
    if not edge:
        return 0
    new = automaton.registers[_EDGES] = automaton.registers[_EDGES] + 1
    for column in range(_CHILDREN + 2):
        automaton.edges[new, column] = automaton.edges[edge, column]
    return signed(new)
