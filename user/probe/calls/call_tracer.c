#include "probe/calls/call_tracer.h"

#include <bpf/bpf.h>
#include <seccomp.h>

#include "base/clock.h"
#include "probe/loader.h"

#include "calls.skel.h"

struct call_tracer {
	struct calls_bpf *object;
};

/* By name, since most of these never block, and so have no id in model/syscall.h. */
/* clang-format off */
static const char *const calls_of_shape[][20] = {
	[SHAPE_VALUES] = {"futex", "wait4", "waitid", "kill", "poll", "ppoll", "select", "pselect6",
	                  "epoll_wait", "epoll_pwait", "epoll_pwait2"},
	[SHAPE_FD] = {"read", "readv", "pread64", "preadv", "preadv2", "recvfrom", "recvmsg", "recvmmsg",
	              "write", "writev", "pwrite64", "pwritev", "pwritev2", "sendto", "sendmsg", "sendmmsg",
	              "accept", "accept4"},
	[SHAPE_FLOCK] = {"flock"},
	[SHAPE_FCNTL] = {"fcntl"},
	[SHAPE_CONNECT] = {"connect"},
	[SHAPE_PATH] = {"stat", "lstat", "access", "mkdir"},
	[SHAPE_PATH_AT] = {"newfstatat", "statx", "faccessat", "faccessat2", "mkdirat", "link", "symlink"},
	[SHAPE_SYMLINK_AT] = {"symlinkat"},
	[SHAPE_LINK_AT] = {"linkat"},
	[SHAPE_OPEN] = {"open"},
	[SHAPE_OPEN_AT] = {"openat", "openat2"},
};
/* clang-format on */

static void set_shapes(uint8_t *shapes)
{
	for (size_t shape = 0; shape < ARRAY_SIZE(calls_of_shape); shape++)
		for (const char *const *name = calls_of_shape[shape]; *name; name++) {
			int number = seccomp_syscall_resolve_name(*name);

			if (number >= 0 && number < MOST_CALL_NUMBERS)
				shapes[number] = shape;
		}
}

static int load(struct call_tracer *tracer, size_t processes)
{
	struct pid_namespace_id own = loader_pid_namespace();
	struct bpf_object_open_opts options;
	int r = loader_prepare(&options);

	if (r < 0)
		return r;
	tracer->object = calls_bpf__open_opts(&options);
	if (!tracer->object)
		return -errno;
	tracer->object->rodata->own_pidns_level = own.level;
	tracer->object->rodata->own_pidns_inode = own.inode;
	return bpf_map__set_max_entries(tracer->object->maps.watched, processes)
	               ?: calls_bpf__load(tracer->object) ?: loader_check_globals(tracer->object->bss);
}

static int attach(struct calls_bpf *object, const int_vec *pids)
{
	vec_foreach(pid, pids) {
		int r = bpf_map_update_elem(bpf_map__fd(object->maps.watched), pid, pid, BPF_ANY);

		if (r < 0)
			return r;
	}
	set_shapes(object->bss->shapes);
	object->bss->began = clock_read(CLOCK_BOOTTIME);
	return calls_bpf__attach(object);
}

int call_tracer_open(const int_vec *pids, struct call_tracer **ret)
{
	struct call_tracer *tracer = must(calloc(1, sizeof(*tracer)));
	int r = load(tracer, pids->count) ?: attach(tracer->object, pids);

	if (r < 0)
		call_tracer_close(tracer);
	else
		*ret = tracer;
	return r;
}

int call_tracer_finish(struct call_tracer *tracer, struct arena *arena, counted_call_vec *ret, bool *ret_lost)
{
	int map = bpf_map__fd(tracer->object->maps.tallies), r;
	struct counted_call call;

	calls_bpf__detach(tracer->object);
	*ret_lost = tracer->object->bss->lost;
	for (r = bpf_map_get_next_key(map, NULL, &call.key); r == 0;
	     r = bpf_map_get_next_key(map, &call.key, &call.key)) {
		r = bpf_map_lookup_elem(map, &call.key, &call.tally);
		if (r < 0)
			return r;
		if (call.tally.count)
			vec_push(arena, ret, call);
	}
	return r == -ENOENT ? 0 : r;
}

void call_tracer_close(struct call_tracer *tracer)
{
	calls_bpf__destroy(tracer->object);
	free(tracer);
}
