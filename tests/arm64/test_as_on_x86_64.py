"""Tests of tests/guest that run here as they are."""
# flake8: noqa: F401
import pytest

from test_everyday_hangs import (test_a_service_and_a_job_behind_a_frozen_holder,
                                 test_a_service_that_is_frozen_in_a_vfork_is_only_frozen)
from test_host_sockets import test_socket_cycles_are_told_from_idle_connections
from test_kernel_stalls import (test_each_cause_is_named_and_its_way_out_frees_the_victims,
                                test_kernel_threads_are_on_the_chain_with_their_stacks,
                                test_without_bpf_the_stack_and_the_mount_still_come_from_proc)
from test_locks_in_units import test_mutex_cycle
from test_observing_kernels import test_a_polled_lock_is_named
from test_whole_host import (test_dist_needs_no_library_of_the_host,
                             test_pipe_cycles_are_found_among_the_hosts_event_loops)

pytestmark = pytest.mark.thorough
