/* Without BPF, tells from /proc which programs a thread starts. It misses those that end between two looks.
 */
#pragma once

#include "collect/observe/subject.h"

void new_children_look(struct observation *observation, struct process_reader *reader,
                       struct subject *subject);
/* Finds or adds the activity's entry for a program. */
struct child_runs *child_runs_of(struct arena *arena, struct activity *activity, const char *program);
