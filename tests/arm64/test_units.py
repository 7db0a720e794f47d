"""Jobs and units that are stuck with no cycle, and those that only look like it."""
import functools

import pytest

from support.job_cycles import ON_EVERY_VERSION as CYCLES
from support.slow_jobs import LOOPS, ON_EVERY_VERSION as SLOW_JOBS, RESTLESS, STOPS
from support.stage import Performance
from support.unit_faults import FAULTS, INTENDED

SELECTED = ("fifo", "crashed", "for-file", "writes-a-little", "posix-timer", "stopped")
GROUPS = {"selection": [scene for scene in FAULTS + INTENDED + SLOW_JOBS if scene.name in SELECTED],
          "cycles": CYCLES, "units": FAULTS + INTENDED, "stops": SLOW_JOBS + STOPS, "loops": LOOPS,
          "restless": RESTLESS}


@pytest.fixture(scope="module")
def performance(guests):
    return functools.cache(lambda group: Performance.of(guests("bookworm"), GROUPS[group]))


def case(group, *scene):
    return pytest.param(group, *scene, marks=[pytest.mark.thorough] * (group != "selection"))


@pytest.mark.parametrize("group, scene", [case(group, scene) for group in GROUPS for scene in GROUPS[group]],
                         ids=str)
def test_the_answer_is_right(performance, group, scene):
    if scene.kind:
        performance(group).assert_right(scene)
    else:
        assert performance(group).findings(scene) == []


@pytest.mark.parametrize("group", map(case, GROUPS))
def test_nothing_else_is_found(performance, group):
    performance(group).assert_nothing_else(GROUPS[group])
