#include "target/tasks.h"

int task_list_reserve(struct task_list *list, size_t more)
{
	if (list->count > MOST_THREADS)
		return -E2BIG;
	if (list->count + more > list->capacity) {
		list->capacity = list->count + list->count / 2 + more;
		list->records = must(reallocarray(list->records, list->capacity, sizeof(*list->records)));
	}
	return 0;
}

void task_list_free(struct task_list *list)
{
	free(list->records);
	arena_free(&list->arena);
	*list = (struct task_list){};
}
