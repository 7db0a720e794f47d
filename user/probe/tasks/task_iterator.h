/* Lists threads with a BPF iterator: some 25 times cheaper than /proc, with ages, timers
 * and all registers. */
#pragma once

#include "target/tasks.h"

struct task_iterator;

int task_iterator_open(struct task_iterator **ret);
void task_iterator_close(struct task_iterator *iterator);
int task_iterator_read(struct task_iterator *iterator, struct task_list *list);
/* Reads the open file behind one of the thread's descriptors. The answer is right only if the thread has not
 * run since its record was made. Fails with -ESRCH if the descriptor is not open. */
int task_iterator_count_references(struct task_iterator *iterator, const struct task_record *thread, int fd,
                                   struct open_file_record *ret);
