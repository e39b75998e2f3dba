"""The registry that pairs each feature with its fastest peer, or with a stated baseline."""

from collections.abc import Callable
from dataclasses import dataclass, field


@dataclass
class Match:
    """One comparison, with its data made and ready to time."""

    ours: Callable[[], object]
    peers: dict[str, Callable[[], object] | float]
    """Each is timed, and the fastest counts. A number is an allowance, in seconds."""
    check: Callable[[object, object], None] | None
    """Asserts that (our answer, the first peer's) agree. None for a baseline of other work."""
    peer_scale: float = 1.0
    """A slow peer may do a sample of the work: its time is multiplied by this."""
    pairs: float | None = None
    """The number of pairs compared, where a rate makes sense."""
    floor: Callable[[], object] | None = None
    """Only moves the memory that the work must. Reaching 60% of its speed meets any target."""


@dataclass
class Case:
    section: str
    title: str
    make: Callable[[], Match]
    at_least: float = 2.0
    """The least ratio of the peer's time to ours. "Within 4× of a baseline" is 1 / 4; 0 is none."""
    quick: bool = False
    """Part of the three-minute set."""
    max_memory: float | None = None
    """A bound, in bytes, on how far our call may raise the process's peak resident memory."""
    covers: tuple[str, ...] = field(default=())
    """The public names and commands ("cdist", "cluster.DBSCAN", "fastbin knn") that it times."""


CASES: list[Case] = []


def case(section, title, **options):
    """Register a function that returns a `Match`."""

    def register(make):
        CASES.append(Case(section, title, make, **options))
        return make

    return register
