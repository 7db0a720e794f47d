/* The schema of a wait. The members of its union are saved under the shared names that the first release
 * used for all kinds. */
#include "evidence/schema.h"
#include "schema/rows.h"

static const char *const sleep_mode_names[SLEEP_MODES] = {
	[SLEEP_INTERRUPTIBLE] = "interruptible",
	[SLEEP_UNINTERRUPTIBLE] = "uninterruptible",
	[SLEEP_FROZEN] = "frozen",
};

static const char *const deadline_form_names[DEADLINE_FORMS] = {
	[DEADLINE_NONE] = "none",         [DEADLINE_UNKNOWN] = "unknown", [DEADLINE_LENGTH] = "length",
	[DEADLINE_TIMESPEC] = "timespec", [DEADLINE_TIMEVAL] = "timeval", [DEADLINE_ABSOLUTE] = "absolute",
};

#define DEFINE_TEST(name, wanted)                                                        \
	static bool name(const void *wait)                                               \
	{                                                                                \
		return wait_kinds[((const struct wait *)wait)->kind].object == (wanted); \
	}
DEFINE_TEST(on_futex, ON_FUTEX)
DEFINE_TEST(on_child, ON_CHILD)
DEFINE_TEST(on_fd, ON_FD)
DEFINE_TEST(on_two_fds, ON_TWO_FDS)
DEFINE_TEST(on_fd_set, ON_FD_SET)
DEFINE_TEST(on_file_range, ON_FILE_RANGE)
DEFINE_TEST(on_path, ON_PATH)

static bool is_idle(const void *wait)
{
	return ((const struct wait *)wait)->kind == WAIT_IDLE;
}

static bool on_other_futex(const void *wait)
{
	return on_futex(wait) && !is_idle(wait);
}

#define OWNER struct deadline
static const struct field deadline_fields[] = {
	ENUM(form, deadline_form_names),
	PLAIN(address),
	PLAIN(length),
	{},
};
#undef OWNER

/* `kind` comes first, since it decides which of the other rows apply. */
#define OWNER struct wait
const struct field wait_fields[] = {
	ENUM(kind, wait_kind_names),
	ENUM(sleep, sleep_mode_names),
	ENUM(call, syscall_id_names),
	RENAMED(call_number, "syscall", SIGNED),
	STRUCT(deadline, deadline_fields),
	RENAMED(futex.address, "address", WHEN(on_futex)),
	RENAMED(futex.expected, "value", SIGNED, WHEN(on_futex)),
	RENAMED(futex.shared, "shared", WHEN(on_futex)),
	RENAMED(futex.plain, "plain", WHEN(on_futex)),
	RENAMED(futex.inherits, "inherits", WHEN(on_other_futex)),
	RENAMED(futex.in_own_frame, "inherits", WHEN(is_idle)),
	RENAMED(child, "value", SIGNED, WHEN(on_child)),
	RENAMED(fd, "value", SIGNED, WHEN(on_fd)),
	RENAMED(two_fds.from, "value", SIGNED, WHEN(on_two_fds)),
	RENAMED(two_fds.to, "output", SIGNED, WHEN(on_two_fds)),
	RENAMED(fd_set.array, "address", WHEN(on_fd_set)),
	RENAMED(fd_set.count, "value", SIGNED, WHEN(on_fd_set)),
	RENAMED(file_range.request, "address", WHEN(on_file_range)),
	RENAMED(file_range.fd, "value", SIGNED, WHEN(on_file_range)),
	RENAMED(file_range.per_process, "plain", WHEN(on_file_range)),
	RENAMED(path, "address", WHEN(on_path)),
	{},
};
#undef OWNER
