/* A PostgreSQL backend that waits for a row or table lock sleeps as an idle one does, and the lock's holder
 * is recorded only in the server's own memory. But each backend writes its state into its command line. */
#include "analyze/why/step.h"
#include "base/text.h"

#define CONFIRM \
	"SELECT pid, pg_blocking_pids(pid), query FROM pg_stat_activity WHERE wait_event_type = 'Lock'"

static bool is_backend_that(struct inquiry *inquiry, const struct process *process, const char *state)
{
	const char *title =
		text_is(process->name, "postgres") && analysis_has_identity(inquiry->analysis, process)
			? process->identity.command ?: ""
			: "";
	size_t length = text_after(title, "postgres: ") ? strlen(title) : 0;

	while (length && title[length - 1] == ' ')
		length--;
	return length && text_ends(arena_strndup(inquiry->arena, title, length), state);
}

/* The holder took its lock before the waiter began to wait, and has been idle the longest. */
static const struct process *likeliest_holder(struct inquiry *inquiry, const struct process *waiter)
{
	const struct process *server = analysis_process(inquiry->analysis, waiter->parent), *holder = NULL;

	if (server)
		vec_foreach(child, &analysis_consult(inquiry->analysis, server)->children)
			if (process_live_thread(*child) &&
			    is_backend_that(inquiry, *child, " idle in transaction") &&
			    (!holder || process_last_ran(*child) < process_last_ran(holder)))
				holder = *child;
	return holder;
}

bool postgres_step(struct inquiry *inquiry, struct trail *trail)
{
	const struct process *holder;

	if (!is_backend_that(inquiry, trail->process, " waiting"))
		return false;
	holder = likeliest_holder(inquiry, trail->process);
	trail_hop(inquiry, trail, "waits for %s",
	          (struct spot){.name = "a lock in the database", .type = NODE_LOCK});
	trail_end(inquiry, trail, CAUSE_UNKNOWN, WEIGHT_HELD, "a lock in the database");
	if (holder) {
		trail_hop(inquiry, trail, "is probably held by %s", (struct spot){.process = holder})
			->guessed = true;
		trail->end = (struct end){
			CAUSE_HOLDER,
			END_SESSION,
			{.process = holder},
			holder,
			process_live_thread(holder),
			.clause = "is idle in transaction, and probably holds a lock in the database"};
	}
	trail->end.note = "The database names the lock's holder for certain: " CONFIRM;
	return true;
}
