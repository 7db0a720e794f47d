/* Rewrites the members of an older file that the model now has in another shape. Nothing is checked here: a
 * value of the wrong type is moved as it is, and the decoder refuses it. */
#include "arch/arch.h"
#include "evidence/codec.h"
#include "schema/json.h"

/* Revision 0 kept only a process's earliest POSIX timer, with its id and its signal beside it. */
static void make_list_of_timer(json_t *process)
{
	json_t *timer = json_object_get(process, "timer"), *signals = json_object_get(process, "signals");
	json_t *id = json_object_get(process, "timer_id");

	if (!timer)
		return;
	json_object_set(timer, "id", id);
	json_object_set_new(process, "timers", json_pack("[O]", timer));
	json_object_set_new(
		signals, "of_timers",
		json_pack("[{sO*sO*}]", "id", id, "signal", json_object_get(signals, "timer_signal")));
}

void document_visit_threads(json_t *document, void (*visit)(json_t *thread))
{
	json_t *process, *thread;
	size_t i, j;

	json_array_foreach(json_object_get(document, "processes"), i, process)
		json_array_foreach(json_object_get(process, "threads"), j, thread)
			visit(thread);
	json_array_foreach(json_object_get(document, "kernel_threads"), i, thread)
		visit(thread);
}

/* A file that names no architecture is from x86-64, and has only the numbers of system calls. */
static void name_system_call(json_t *thread)
{
	json_t *wait = json_object_get(thread, "wait");
	int number = (int)json_integer_value(json_object_get(wait, "syscall"));

	if (json_is_object(wait) && !json_object_get(wait, "call"))
		json_put(wait, "call",
		         json_string(syscall_id_names[arch_syscall_id(arch_x86_64.syscalls, number)]));
}

void document_upgrade(json_t *document)
{
	json_t *process;
	size_t index;

	json_array_foreach(json_object_get(document, "processes"), index, process)
		make_list_of_timer(process);
	document_visit_threads(document, saved_wait_read);
	if (json_object_get(document, "arch"))
		return;
	document_visit_threads(document, name_system_call);
	json_put(document, "arch", json_string(arch_x86_64.name));
}
