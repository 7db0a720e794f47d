/* Rewrites the members of an older file that the model now has in another shape. Nothing is checked here: a
 * value of the wrong type is moved as it is, and the decoder refuses it. */
#include "evidence/codec.h"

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

void document_upgrade(json_t *document)
{
	json_t *process;
	size_t index;

	json_array_foreach(json_object_get(document, "processes"), index, process)
		make_list_of_timer(process);
}
