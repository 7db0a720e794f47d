/* The types of node in the wait graph and in a finding's chain, a row each.
 *
 *   id        NODE_id in `enum node_type`
 *   name      its name in records
 *   shape     in a Graphviz graph
 *   traits    see `enum node_trait`
 *   describe  the function in analyze/ that turns a node of the graph into one of a chain
 *
 * KERNEL_LOCK is only in the graph. A chain shows it as a LOCK. */
#pragma once

/* clang-format off */
#define NODE_TYPE_TABLE(X) \
/*	  id         name         shape        traits                 describe */ \
	X(THREAD,    "thread",    "box",       IS_TASK,               describe_thread_node) \
	X(PROCESS,   "process",   "box",       IS_TASK,               describe_process_node) \
	X(LOCK,      "lock",      "ellipse",   IS_LOCK,               describe_lock_node) \
	X(PIPE,      "pipe",      "ellipse",   HAS_HOLDERS,           describe_descriptor_node) \
	X(FILE_LOCK, "file-lock", "ellipse",   IS_LOCK | HAS_HOLDERS, describe_file_lock_node) \
	X(SOCKET,    "socket",    "ellipse",   HAS_HOLDERS,           describe_descriptor_node) \
	X(TERMINAL,  "terminal",  "house",     0,                     describe_named_node) \
	X(PEER,      "peer",      "house",     0,                     describe_named_node) \
	X(CONDITION, "condition", "ellipse",   0,                     describe_named_node) \
	X(CHANNEL,   "channel",   "ellipse",   0,                     describe_named_node) \
	X(MOUNT,     "mount",     "cylinder",  IN_KERNEL,             describe_named_node) \
	X(DEVICE,    "device",    "cylinder",  IN_KERNEL,             describe_named_node) \
	X(KERNEL_LOCK, "kernel-lock", "ellipse", IN_KERNEL,           describe_kernel_lock_node) \
	X(JOB,       "job",       "component", OF_SYSTEMD,            describe_job_node) \
	X(UNIT,      "unit",      "component", OF_SYSTEMD,            describe_unit_node) \
	X(TIMER,     "timer",     "component", OF_SYSTEMD,            describe_unit_node) \
	X(SCRIPT,    "script",    "component", 0,                     describe_named_node)
/* clang-format on */
