#include "model/kernel.h"

#include <sys/sysmacros.h>

#include "base/text.h"

enum {
	MINOR_BITS = 20
};

const char *const kernel_wait_phrases[KERNEL_WAIT_KINDS] = {
	[KERNEL_WAIT_OTHER] = "waits for %s",
	[KERNEL_WAIT_LOCK] = "waits for a lock of %s",
	[KERNEL_WAIT_FREEZE] = "waits to write to a filesystem that is being frozen by %s",
	[KERNEL_WAIT_VFORK] = "waits in vfork for an exec by its child, %s",
	[KERNEL_WAIT_USERFAULT] = "waits in a page fault for its userfaultfd handler, %s",
	[KERNEL_WAIT_CORE_PIPE] = "dumps core into a pipe, and waits for its reader, %s",
	[KERNEL_WAIT_SIBLING] = "waits in a core dump or an exec for %s",
	[KERNEL_WAIT_NAMESPACE_EXIT] = "is ending its PID namespace, and waits for %s to exit",
};

struct kernel_wait *kernel_wait_at(const struct kernel_view *view, int number)
{
	return number > 0 && (size_t)number <= view->waits.count ? &view->waits.items[number - 1] : NULL;
}

struct resource *resource_at(const struct kernel_view *view, int number)
{
	return number > 0 && (size_t)number <= view->resources.count ? &view->resources.items[number - 1]
	                                                             : NULL;
}

struct resource *kernel_wait_resource(const struct kernel_view *view, const struct kernel_wait *wait)
{
	return wait->resources.count ? resource_at(view, *wait->resources.items) : NULL;
}

/* Names gain prefixes and suffixes from release to release, so only a part of each is matched. */
static const struct {
	const char *part;
	enum kernel_area area;
} landmarks[] = {
	{"handle_over_high", AREA_MEMORY_LIMIT},
	{"handle_userfault", AREA_USERFAULT},
	{"zap_pid_ns_processes", AREA_NAMESPACE_EXIT},
	{"coredump", AREA_CORE_DUMP},
	{"request_wait_answer", AREA_FUSE},
	{"fuse_simple_request", AREA_FUSE},
	{"fuse_get_req", AREA_FUSE},
	{"rpc_wait", AREA_NFS},
	{"rpc_execute", AREA_NFS},
	{"percpu_rwsem_wait", AREA_FREEZE},
};

static const char *const storage_parts[] = {
	"blk",      "bdev",        "bio_",           "dio_",         "dm_",       "iomap", "folio",
	"page_bit", "lock_page",   "filemap",        "buffer",       "writeback", "dirty", "sync_",
	"fsync",    "wb_",         "rq_qos",         "freeze_super", "jbd2",      "ext4",  "xfs",
	"xlog",     "btrfs",       "f2fs",           "fuse_",        "nfs",       "cifs",  "ceph",
	"lookup",   "path_openat", "mnt_want_write", "readahead",    "loop_",
};

static enum kernel_area area_of_function(const char *function)
{
	for (size_t i = 0; i < ARRAY_SIZE(landmarks); i++)
		if (strstr(function, landmarks[i].part))
			return landmarks[i].area;
	for (size_t i = 0; i < ARRAY_SIZE(storage_parts); i++)
		if (strstr(function, storage_parts[i]))
			return AREA_STORAGE;
	return AREA_OTHER;
}

/* The innermost landmark decides. A core that is dumped to a file waits for that file's storage. */
enum kernel_area kernel_area_of(const struct stack *stack)
{
	enum kernel_area found = AREA_OTHER;

	vec_foreach(frame, &stack->frames) {
		enum kernel_area area = frame->function ? area_of_function(frame->function) : AREA_OTHER;

		if (area == AREA_STORAGE)
			found = area;
		else if (area != AREA_OTHER && (area != AREA_CORE_DUMP || !found))
			return area;
	}
	return found;
}

bool kernel_stack_has(const struct stack *stack, const char *part_of_name)
{
	vec_foreach(frame, &stack->frames)
		if (frame->function && strstr(frame->function, part_of_name))
			return true;
	return false;
}

bool thread_waits_in_kernel(const struct thread *thread)
{
	const struct wait *wait = wait_at_first_look(thread);
	enum kernel_area area = thread->kernel_area;

	return thread->state != THREAD_DEAD && thread->state != THREAD_STOPPED &&
	       (wait->sleep == SLEEP_UNINTERRUPTIBLE || area == AREA_FUSE || area == AREA_USERFAULT ||
	        area == AREA_CORE_DUMP || area == AREA_NAMESPACE_EXIT);
}

bool kernel_wait_is_retried(const struct thread *thread, const struct kernel_wait *wait)
{
	return thread->kernel_area == AREA_MEMORY_LIMIT || (thread->kernel_area == AREA_NFS && !wait->began);
}

bool kernel_view_shuns(const struct kernel_view *view, uint64_t device)
{
	vec_foreach(resource, &view->resources)
		if (resource->is_shunned && resource->device == device)
			return true;
	return false;
}

uint32_t device_to_kernel(uint64_t device)
{
	return major(device) << MINOR_BITS | minor(device);
}

uint64_t device_from_kernel(uint32_t number)
{
	return makedev(number >> MINOR_BITS, number & ((1 << MINOR_BITS) - 1));
}

nsec_t progress_window(nsec_t min_age)
{
	return MIN(MAX(min_age, SECOND), 2 * SECOND);
}
