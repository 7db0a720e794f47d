#include "model/wait.h"

#define AS_INFO(id, saved_as, object, reader, add_edges, traits) [WAIT_##id] = {object, traits},
const struct wait_kind_info wait_kinds[WAIT_KINDS] = {WAIT_KIND_TABLE(AS_INFO)};

#define AS_NAME(id, saved_as, ...) [WAIT_##id] = saved_as,
const char *const wait_kind_names[WAIT_KINDS] = {WAIT_KIND_TABLE(AS_NAME)};

bool wait_is_same(const struct wait *a, const struct wait *b)
{
	return a->kind == b->kind && a->sleep == b->sleep && a->call_number == b->call_number &&
	       a->deadline.form == b->deadline.form && a->deadline.address == b->deadline.address &&
	       a->object_bits[0] == b->object_bits[0] && a->object_bits[1] == b->object_bits[1];
}

/* These calls are shown by number, as in earlier releases: a call's name can be part of a fingerprint, and
 * fingerprints must not change. */
static bool goes_by_number(enum syscall_id call)
{
	return call == SYSCALL_preadv2 || call == SYSCALL_pwritev2 || call == SYSCALL_epoll_pwait2 ||
	       call == SYSCALL_restart_syscall || call == SYSCALL_vfork || call == SYSCALL_clone ||
	       call == SYSCALL_clone3;
}

const char *wait_syscall_name(struct arena *arena, const struct wait *wait)
{
	if (wait->call_number < 0)
		return "the kernel";
	if (wait->call == SYSCALL_UNKNOWN || goes_by_number(wait->call))
		return arena_printf(arena, "system call %d", wait->call_number);
	return syscall_id_names[wait->call];
}
