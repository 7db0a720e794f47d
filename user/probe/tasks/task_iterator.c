#include "probe/tasks/task_iterator.h"

#include <bpf/bpf.h>

#include "base/clock.h"
#include "probe/loader.h"

#include "tasks.skel.h"

enum {
	RECORDS_PER_READ = 256
};

struct task_iterator {
	struct tasks_bpf *object;
};

static int load(struct task_iterator *iterator)
{
	struct bpf_object_open_opts options;
	int r = loader_prepare(&options);

	if (r < 0)
		return r;
	iterator->object = tasks_bpf__open_opts(&options);
	r = iterator->object ? tasks_bpf__load(iterator->object) : -errno;
	return r ?: loader_check_globals(iterator->object->bss);
}

int task_iterator_open(struct task_iterator **ret)
{
	struct task_iterator *iterator = must(calloc(1, sizeof(*iterator)));
	int r = load(iterator);

	if (r == 0) {
		iterator->object->links.list_tasks =
			bpf_program__attach_iter(iterator->object->progs.list_tasks, NULL);
		r = iterator->object->links.list_tasks ? 0 : -errno;
	}
	if (r < 0) {
		task_iterator_close(iterator);
		return r;
	}
	*ret = iterator;
	return 0;
}

void task_iterator_close(struct task_iterator *iterator)
{
	if (iterator)
		tasks_bpf__destroy(iterator->object);
	free(iterator);
}

int task_iterator_read(struct task_iterator *iterator, struct task_list *list)
{
	struct tasks_bpf__bss *shared = iterator->object->bss;
	cleanup(closep) int fd = bpf_iter_create(bpf_link__fd(iterator->object->links.list_tasks));
	size_t size = 0;
	nsec_t arrived;
	ssize_t got;

	if (fd < 0)
		return fd;
	/* Sleep briefly, so that this thread's last arrival on a CPU is now. That gives the offset between
	 * the scheduler's clock and ours. */
	clock_sleep(20 * USEC);
	arrived = clock_now();
	shared->calibrate = true;
	shared->timer_count = 0;
	list->count = 0;
	do {
		int r = task_list_reserve(list, RECORDS_PER_READ);

		if (r < 0)
			return r;
		got = read(fd, (char *)list->records + size, list->capacity * sizeof(*list->records) - size);
		if (got < 0 && errno != EAGAIN && errno != EINTR)
			return -errno;
		size += MAX(got, 0);
		list->count = size / sizeof(*list->records);
	} while (got);
	list->arrival_offset = arrived - (nsec_t)shared->own_arrival;
	list->has_ages = shared->own_arrival;
	list->timers = shared->timers;
	list->timer_count = MIN(shared->timer_count, MOST_TIMER_RECORDS);
	loader_set_pidns_level(shared->own_level);
	return shared->registers_offset ? 0 : -EOPNOTSUPP;
}

int task_iterator_count_references(struct task_iterator *iterator, const struct task_record *thread, int fd,
                                   struct open_file_record *ret)
{
	uint64_t arguments[] = {thread->files, fd};
	LIBBPF_OPTS(bpf_test_run_opts, run, .ctx_in = arguments, .ctx_size_in = sizeof(arguments));
	int r = bpf_prog_test_run_opts(bpf_program__fd(iterator->object->progs.count_references), &run);

	*ret = iterator->object->bss->open_file;
	return r < 0 ? r : ret->address && ret->references > 0 ? 0 : -ESRCH;
}
