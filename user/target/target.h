/* A *target* is a process under examination. This is the one way to its memory, mappings, files and threads,
 * whichever *back end* they come from. There are two: the running host (target/live/), and a core file
 * (target/core/).
 *
 * A target is untrusted, so every read is bounded. No read stops the target, or blocks us for long: a read
 * that would block fails with -ETIMEDOUT. All functions return a negative errno on failure, and are for one
 * calling thread only. */
#pragma once

#include "arch/arch.h"
#include "model/kernel.h"
#include "model/mapping.h"
#include "target/page_cache.h"
#include "target/tasks.h"

struct target;

/* Each function is described at the target_*() function that calls it. */
struct target_backend {
	const struct arch *arch;
	bool is_live; /* its pids, clocks and descriptors are this host's, and its reads can block */

	/* Every thread of every process, in one pass. */
	int (*list_threads)(const struct target_backend *backend, struct task_list *list);
	int (*count_switches)(const struct target *target, int tid, uint64_t *ret);
	int (*read_syscall)(const struct target *target, int tid, struct task_record *record);
	/* A back end has one of these two. Each leads to libc's record of the thread. */
	int (*find_robust_list)(const struct target *target, int tid, uint64_t *ret);
	uint64_t (*thread_pointer)(const struct target *target, int tid);

	/* Fills the spans in order, as far as memory is mapped. Returns the number of bytes, or
	 * -EFAULT for none. */
	ssize_t (*read_memory)(const struct target *target, const struct memory_span *spans, size_t count);
	/* All of one span, or a negative errno. Unlike the rest it may block, and any thread may call it:
	 * it is for a reader that runs under the guard as a whole (base/guard.h). */
	int (*peek)(const struct target_backend *backend, int tid, uint64_t address, void *buffer,
	            size_t size);
	int (*read_mappings)(const struct target *target, struct arena *arena, mapping_vec *ret);

	int (*open_mapping)(const struct target *target, const struct mapping *mapping);
	int (*open_in_root)(const struct target *target, const char *path);
	int (*read_file)(const struct target *target, const char *name, struct arena *arena, char **ret,
	                 size_t *ret_size);
	int (*read_link)(const struct target *target, const char *name, struct arena *arena,
	                 const char **ret);
};

/* Set the members before `arena`, and leave the rest zero. */
struct target {
	const struct target_backend *backend;
	int pid;
	int tid; /* a live thread: after its main thread exits, a process shows nothing under its pid */
	const struct kernel_view *kernel; /* says on which mounts no file may be opened; or NULL */

	struct arena arena;
	struct page_cache pages;
	bool has_read_mappings;
	int mappings_error;
	mapping_vec mappings; /* empty until target_read_mappings() */
};

void target_close(struct target *target);

/* Whether an error only says that the process has ended, or has left the wait in question. */
static inline bool target_is_gone(int error)
{
	return error == -ESRCH || error == -ENOENT;
}

/* Memory. Each of these reads all that is asked for, or fails; with -EFAULT if a part is not mapped. */

/* Through the page cache, so the bytes may be as old as the last target_forget_pages(). */
int target_read(struct target *target, uint64_t address, void *buffer, size_t size);
/* Like target_read(), but also fetches the next page. Use it only for stacks: elsewhere, reading a page that
 * is not needed could block. */
int target_read_ahead(struct target *target, uint64_t address, void *buffer, size_t size);
/* Reads the tops of up to MOST_SPANS stacks in one request, for target_read_ahead(). It needs the mappings.
 * What it cannot read is left for that function to try. */
void target_fetch_stack_tops(struct target *target, const uint64_t *stack_pointers, size_t count);
bool target_has_stack_top(const struct target *target, uint64_t stack_pointer);
/* Bypasses the cache, and reads up to MOST_SPANS spans in one request. */
int target_read_now(const struct target *target, const struct memory_span *spans, size_t count);
void target_forget_pages(struct target *target);

/* Fills in target->mappings, on the first call. */
int target_read_mappings(struct target *target);
/* A return address without its signature, if the processor adds one. The mappings must have been read. */
uint64_t target_strip_signature(const struct target *target, uint64_t address);

/* Files. */

/* A descriptor of the very file that is mapped, also in a container or after an upgrade has deleted it.
 * Fails with -EHOSTDOWN if it is on a mount that threads are stuck on. */
static inline int target_open_mapping(const struct target *target, const struct mapping *mapping)
{
	if (target->kernel && kernel_view_shuns(target->kernel, mapping->device))
		return -EHOSTDOWN;
	return target->backend->open_mapping(target, mapping);
}

/* A descriptor of a regular file, by its path in the target's own root. */
static inline int target_open_in_root(const struct target *target, const char *path)
{
	return target->backend->open_in_root(target, path);
}

/* Reads a file of /proc/PID by its name, such as "status". ret_size may be NULL. */
static inline int target_read_file(const struct target *target, const char *name, struct arena *arena,
                                   char **ret, size_t *ret_size)
{
	return target->backend->read_file(target, name, arena, ret, ret_size);
}

static inline int target_read_link(const struct target *target, const char *name, struct arena *arena,
                                   const char **ret)
{
	return target->backend->read_link(target, name, arena, ret);
}

/* Threads. */

/* Gives the thread's count of context switches. Returns 1 if it is running, and else 0. */
static inline int target_count_switches(const struct target *target, int tid, uint64_t *ret)
{
	return target->backend->count_switches(target, tid, ret);
}

/* 1 if the thread is running, or its count of context switches differs from `switches`; else 0. */
static inline int target_thread_has_run(const struct target *target, int tid, uint64_t switches)
{
	uint64_t now = 0;

	return target_count_switches(target, tid, &now) ?: now != switches;
}

/* Updates the record's system call and registers, or sets its state to TASK_IS_RUNNING. */
static inline int target_read_syscall(const struct target *target, int tid, struct task_record *record)
{
	return target->backend->read_syscall(target, tid, record);
}

/* The address that the thread has registered for its list of robust futexes. */
static inline int target_find_robust_list(const struct target *target, int tid, uint64_t *ret)
{
	return target->backend->find_robust_list(target, tid, ret);
}
