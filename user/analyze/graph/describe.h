/* Turns nodes of the graph, and what they stand for, into nodes of a chain. These functions ask for any facts
 * that they need for a name. */
#pragma once

#include "analyze/graph/analysis.h"

struct chain_node describe_process(struct analysis *analysis, const struct process *process);
struct chain_node describe_thread(struct analysis *analysis, const struct process *process,
                                  const struct thread *thread);
struct chain_node describe_unit(const char *unit);
/* The only thread of a process is shown as the process, unless it waits on a futex. */
struct chain_node describe_node(struct analysis *analysis, const struct node *node);

/* The last column of model/node_types.h. */
#define AS_DECLARATION(id, name, shape, traits, describe) \
	struct chain_node describe(struct analysis *analysis, const struct node *node);
NODE_TYPE_TABLE(AS_DECLARATION) /* NOLINT(readability-redundant-declaration): types can share a function */
#undef AS_DECLARATION

/* "pid 7 (systemctl restart b)" */
const char *process_title(struct analysis *analysis, const struct process *process);
const char *awaited_name(struct arena *arena, const struct awaited *awaited);
/* A systemctl command line, with the unit quoted so that any name is passed as one argument. */
const char *unit_command(struct arena *arena, const char *verb, const char *unit);
/* The same for root to run on any manager. `arguments` are put in as they are. */
const char *manager_command(struct arena *arena, const struct manager *manager, const char *arguments);
const char *manager_unit_command(struct arena *arena, const struct manager *manager, const char *verb,
                                 const char *unit);
/* "a.service", or "a.service of user 1000". */
const char *unit_title(struct arena *arena, const struct manager *manager, const char *unit);
/* Such a thread's native stack is no part of a finding. */
bool thread_is_shown_as_process(const struct process *process, const struct thread *thread);
