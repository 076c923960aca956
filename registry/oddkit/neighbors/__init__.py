"""Neighbour search, and the neighbour graph that handles ties and repeated rows."""

from oddkit.neighbors.advice import slow_search_hint
from oddkit.neighbors.blocks import Block
from oddkit.neighbors.edges import TIE_FACTOR, Edges, ReverseEdges
from oddkit.neighbors.graph import NeighborGraph, NewNeighborhoods
from oddkit.neighbors.locations import Locations
from oddkit.neighbors.neighborhoods import Neighborhoods
from oddkit.neighbors.search import METRICS, Index, Nearest, kneighbors, pairwise_distances
from oddkit.neighbors.watching import watch_searches
from oddkit.threads import in_parallel, one_blas_thread, slices, thread_count

__all__ = [
    "METRICS",
    "TIE_FACTOR",
    "Block",
    "Edges",
    "Index",
    "Locations",
    "Nearest",
    "NeighborGraph",
    "Neighborhoods",
    "NewNeighborhoods",
    "ReverseEdges",
    "in_parallel",
    "kneighbors",
    "one_blas_thread",
    "pairwise_distances",
    "slices",
    "slow_search_hint",
    "thread_count",
    "watch_searches",
]
