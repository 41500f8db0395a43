"""Miller's developmental encoding: two CGP programs grow a brain that holds a network per task.

From J. F. Miller, "Evolving an artificial brain to solve multiple problems". Read `cgp`, then
`development`, then `extraction`; `encoding` joins them as the paper's algorithm 1.
"""

from neurula.encodings.developmental.encoding import Developmental

__all__ = ["Developmental"]
