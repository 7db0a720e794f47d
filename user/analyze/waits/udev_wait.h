/* udev hands each event to a *worker*, which waits for each program that a rule runs. `udevadm settle` waits
 * for all workers, and a device's job for the one that has its event. All these waits have timeouts, which
 * end in a failure, so they are edges all the same. */
#pragma once

#include "analyze/graph/analysis.h"

/* Whether the process is a worker with a program, or a udevadm that waits for such workers. */
bool udev_wait_is_followed(struct analysis *analysis, const struct process *process);
/* Adds the edges of a thread of such a process. */
void udev_wait(struct analysis *analysis, struct node *node);
void udev_device_wait(struct analysis *analysis, struct node *job);
/* The program that the process runs for a rule; NULL if it runs none, or is no worker. */
const struct process *udev_worker_program(struct analysis *analysis, const struct process *process);
bool analysis_has_udev_task(struct analysis *analysis, const struct process *process);
