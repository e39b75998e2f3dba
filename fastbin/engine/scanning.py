"""`Scanner`: a search through panels, which prunes the strips that cannot hold a hit."""

import math
from bisect import bisect_left
from collections.abc import Iterator

import numpy as np

from fastbin.engine import threads
from fastbin.engine.plan import Plan, Task, even_ranges
from fastbin.engine.searches import NO_ROOM, Hits, Search, room_for_hits
from fastbin.engine.shelf import column_tiers, loose_shelf, shelve, sort_order
from fastbin.host import thread_count
from fastbin.kernels import scan as kernel
from fastbin.kernels.bounds import LOWEST, MARGIN, SIZE, START, TABLE, Rule
from fastbin.kernels.catch import Catch
from fastbin.kernels.heaps import sort_heaps
from fastbin.kernels.lanes import LANES
from fastbin.kernels.lists import ENTRIES, Listing, list_classes, list_rows, no_lists, to_lists
from fastbin.kernels.screen import FIRST_MARGIN
from fastbin.kernels.terms import WEIGHT, Block

_BLOCK = 2048  # Left rows per sweep: their lists and a panel share the L2 cache.
_CALL, _SHORTEST_TASK, _LONGEST_TASK = 3e8, 3e6, 4e9  # In cycles, if nothing were pruned.
_HEAP_PLACE = 600  # Cycles to fill and refill one place in a heap.
_SORT_FROM = 16  # Panels, from which it pays to put each list's rarest columns first.


def _scrambled(places: np.ndarray) -> np.ndarray:
    return places[(np.arange(len(places)) * 0.618034 % 1).argsort()] if len(places) > 2 else places


def _is_one_count(plan: Plan) -> bool:
    layout = plan.layout
    return layout.name == "plain" and len(layout.terms.table) == len(layout.right_tally.table) == 1


def can_screen(plan: Plan) -> bool:
    """Whether a count of bits can rule pairs out."""
    return _is_one_count(plan) or (plan.measure.monotone and len(plan.layout.terms.table) > 0)


class Scanner(Search):
    def _prepare(self, form: str) -> None:
        plan, upper, n_jobs, (n, m) = self.plan, self.upper, self.n_jobs, self.plan.shape
        # Otherwise a pair must be scored as (i, j), wherever sorting puts its rows.
        self.triangular = upper and plan.problem.swappable
        indexed = "index" in plan.memory and m >= 64
        self.by_rows = not (plan.has_panels and (indexed or plan.prefers_columns(n, m, True)))
        if self.by_rows:
            self.shelf = loose_shelf(plan)
        else:
            sweeps = n > _BLOCK or (n > 4 and n * plan.costs.lists > 8 * ENTRIES)
            self.shelf = shelve(plan, sweeps, n_jobs)
        # With no limit to start from, a screen has nothing to rule out in the first panels.
        unlimited = m <= 2 * LANES and self.unlimited
        self.rule = self._rule(form, not (self.by_rows or unlimited))
        if self.triangular and not self.by_rows:
            self.order = self.shelf.y.rows
        elif n > 1 and self.rule.unit:
            self.order = sort_order(plan.left_block(np.arange(n)).margins[0])
        else:
            self.order = np.arange(n)

    def _rule(self, form: str, screened: bool) -> Rule:
        plan, layout = self.plan, self.plan.layout
        exact = _is_one_count(plan)
        monotone, unit, twin = plan.measure.monotone, 0, 0
        self.screen_terms = layout.terms
        if exact and screened:
            unit = int(layout.terms.table[0, WEIGHT])
        elif screened and can_screen(plan):
            self.screen_terms, unit, twin = layout.screen()
        self.twin = twin
        few = (
            32
            if exact or not unit
            else min(int(plan.costs.strip / (plan.pair_cost() + 40)), LANES // 2)
        )
        return Rule(
            plan.scorer(form),
            unit,
            int(exact and unit > 0),
            int(monotone),
            int(layout.name == "table"),
            layout.total,
            int(twin > 0),
            few,
            0.0 if plan.scoring.is_one_division else 1e-9,
        )

    def _strip_cost(self) -> float:
        costs = self.plan.costs
        if self.by_rows:
            return self.plan.pair_cost(self.plan.shape[0]) * min(LANES, self.plan.shape[1]) + 200
        if not self.rule.unit:
            return costs.strip
        return (costs.strip - LANES) / max(1, self.shelf.fold / 2)

    def tasks(self, k: int = 0) -> list[Task]:
        """For the k nearest, rows go through all panels if they can, since limits only tighten."""
        n, n_panels = self.plan.shape[0], -(-self.plan.shape[1] // LANES)
        if not n or not n_panels:
            return []
        one_query = n == 1 and len(self.shelf.panels) and self.rule.exact and n_panels < 8192
        if one_query or self.plan.is_tiny:
            return [Task(range(n), range(n_panels))]
        built = 0 if self.by_rows or len(self.shelf.panels) else self.plan.costs.panel
        work = n_panels * (n * self._strip_cost() + built) + n * k * _HEAP_PLACE
        workers = thread_count(self.n_jobs) if work > 2 * _SHORTEST_TASK else 1
        # Further tasks even out the threads, but each costs about 0.3 ms under the GIL.
        rounds = min(max(1, work // (8 * workers * _SHORTEST_TASK)), 4)
        parts = workers * rounds if workers > 1 else 1
        least = 64 + built / self._strip_cost()
        block = _BLOCK * (4 if self.shelf.fold or n_panels == 1 else 1)  # They reread little.
        rows = min(max(n / parts, least), block, max(16, (1 << 20) / max(k, 1)))
        blocks = even_ranges(n, rows)
        if len(blocks) > 1:
            blocks = even_ranges(n, math.ceil(n / (-(-len(blocks) // workers) * workers)))
        reach = n_panels / max(1, (workers if k else parts) // len(blocks))
        if not k:
            reach = min(reach, _LONGEST_TASK / (len(blocks[-1]) * self._strip_cost() + built))
        tasks = []
        for some in reversed(blocks) if k else blocks:
            first = some.start // LANES if self.triangular else 0
            for part in even_ranges(n_panels - first, math.ceil(reach)):
                tasks.append(Task(some, range(first + part.start, first + part.stop)))
        return tasks

    def _sweeps(self, task: Task) -> Iterator[kernel.Sweep]:
        """The task's rows, as many at a time as can be listed."""
        plan, rule, start = self.plan, self.rule, task.rows.start
        left, right, terms = plan.pairing[:3]
        while start < task.rows.stop:
            rows, listings = self.order[start : task.rows.stop], []
            if rule.unit:
                screen = None if self.twin else list_classes(left, rows, self.screen_terms)
                if screen is None:
                    screen = list_rows(left, rows, self.screen_terms, joined=True)
                    if len(task.panels) >= _SORT_FROM:
                        screen.rarest_first(column_tiers(plan))
                listings.append(screen.with_twins(self.twin) if self.twin else screen)
                rows = rows[: screen.n_rows]
            if not (rule.exact or self.by_rows):
                listings.append(list_rows(left, rows, terms))
                rows = rows[: listings[-1].n_rows]
            lists = to_lists(listings, right, plan.layout.right_width) if listings else [no_lists()]
            x = plan.left_block(rows)
            states, n_keys = np.zeros((len(rows), MARGIN + 1), np.int32), 0
            if rule.unit:
                n_keys = self._fill_states(states, listings[0], x)
            cursor = np.array([0, 0, 0, 0, -1, -1, -1])
            room = np.empty(len(rows) if rule.unit and self.shelf.fold else 0, np.int64)
            diagonal = start if self.triangular else -len(rows)
            yield kernel.Sweep(
                x,
                lists[0],
                lists[-1],
                states,
                np.empty(n_keys),
                room,
                np.arange(len(rows)),
                cursor,
                diagonal,
            )
            start += len(rows)

    def _fill_states(self, states: np.ndarray, screen: Listing, x: Block) -> int:
        """Neighbouring rows with equal margins share a table. Returns the tables' size."""
        if screen.sizes is None:
            states[:, START : SIZE + 1] = screen.spans[: len(states)]
        else:
            states[:, SIZE] = screen.sizes[: len(states)]
        states[:, MARGIN], sizes = FIRST_MARGIN, states[:, SIZE] + 2
        if len(states) == 1:
            return int(sizes[0])
        differs = (x.margins[:, 1:] != x.margins[:, :-1]).any(axis=0) | (sizes[1:] != sizes[:-1])
        states[1:, TABLE] = np.cumsum(sizes[:-1] * (differs | self.plan.numeric))
        return int(states[-1, TABLE] + sizes[-1])

    def _steps(self, sweep: kernel.Sweep, catch: Catch, visits: np.ndarray) -> Iterator[None]:
        """Run a sweep in kernel calls short enough to interrupt."""
        plan, room, cursor = self.plan, self.plan.room(), sweep.cursor
        stride, n_rows = len(visits), len(sweep.x.rows)
        if not plan.is_tiny and (n_rows > 1 or not len(self.shelf.panels)):
            strip = plan.pair_cost(n_rows) * LANES if self.by_rows else plan.costs.strip
            stride = 1 + int(_CALL / (n_rows * strip + plan.costs.panel))
        if not self.rule.unit:  # Rows that came sorted would each displace the last from a heap.
            visits = _scrambled(visits)
        for first in range(0, len(visits), stride):
            cursor[kernel.VISIT], part = 0, visits[first : first + stride]
            while cursor[kernel.VISIT] < len(part):
                kernel.scan(self.rule, plan.pairing, self.shelf, part, sweep, catch, room)
                threads.check_cancelled()
                yield

    def hits(self, task: Task) -> Iterator[Hits]:
        room = room_for_hits(task)
        for sweep in self._sweeps(task):
            catch = self._catch(sweep.x.rows, 1, room)
            for _ in self._steps(sweep, catch, np.arange(task.panels.start, task.panels.stop)):
                count, sweep.cursor[kernel.N_HITS] = sweep.cursor[kernel.N_HITS], 0
                (i, j), keys = room[0][:, :count], room[1][:count]
                if self.triangular:
                    yield Hits(np.minimum(i, j), np.maximum(i, j), keys.copy())
                else:
                    kept = i < j if self.upper else np.ones(count, bool)
                    yield Hits(i[kept], j[kept], keys[kept])

    def _outwards(self, panels: range, ones: int) -> np.ndarray:
        """Panels from `ones` up and then down, so that bounds move a step at a time."""
        if not self.rule.unit:
            return np.arange(panels.start, panels.stop)
        lowest = self.shelf.summaries[:, LOWEST]
        middle = bisect_left(lowest, ones)
        downwards = self.plan.remember(
            ("downwards", id(self.shelf)), lambda: (-lowest).argsort(kind="stable")
        )
        visits = np.concatenate((np.arange(middle, len(lowest)), downwards[downwards < middle]))
        if len(panels) == len(lowest):
            return visits
        return visits[(panels.start <= visits) & (visits < panels.stop)]

    def nearest(self, task: Task, k: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        parts = []
        for sweep in self._sweeps(task):
            catch = self._catch(sweep.x.rows, k, NO_ROOM)
            # Rows with as many ones are the likeliest neighbours, so limits tighten soonest.
            ones = sweep.x.margins[0, len(sweep.x.rows) // 2]
            for _ in self._steps(sweep, catch, self._outwards(task.panels, ones)):
                pass
            sort_heaps(catch.keys, catch.found)
            parts.append((sweep.x.rows, catch.keys, catch.found))
        rows, keys, found = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts))
        return rows, keys, found
