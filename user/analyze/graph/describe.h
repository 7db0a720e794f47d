/* How the things in a finding are named. These ask for the facts that a name needs. */
#pragma once

#include "analyze/graph/analysis.h"

struct chain_node describe_process(struct analysis *analysis, const struct process *process);
struct chain_node describe_thread(struct analysis *analysis, const struct process *process,
                                  const struct thread *thread);
struct chain_node describe_unit(const char *unit);
/* The only thread of a process is shown as the process, unless it waits on a futex. */
struct chain_node describe_node(struct analysis *analysis, const struct node *node);

/* "pid 7 (systemctl restart b)" */
const char *process_title(struct analysis *analysis, const struct process *process);
const char *awaited_name(struct arena *arena, const struct awaited *awaited);
/* A command that gives the unit to systemctl as one word, whatever its name. */
const char *unit_command(struct arena *arena, const char *verb, const char *unit);
