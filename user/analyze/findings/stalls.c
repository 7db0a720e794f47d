#include "analyze/findings/stalls.h"

#include "analyze/findings/finding_class.h"
#include "analyze/graph/describe.h"
#include "analyze/why/remedy.h"
#include "analyze/why/trail_chain.h"

/* A scan can catch a waiter that polls or retries between two of its waits, and so miss the stall. */
#define LONGEST_MISS (3 * SECOND)

static const char *summarise(struct analysis *analysis, const struct stall *stall,
                             const struct finding *finding)
{
	const struct trail *origin = stall->origin;
	struct chain_node culprit = describe_process(analysis, stall->culprit);
	const char *who = culprit.unit ? arena_printf(analysis->arena, "%s in %s", culprit.name, culprit.unit)
	                               : culprit.name;
	const char *waiter = trail_name(analysis->arena, origin->process, origin->thread);
	const char *object =
		origin->hops.count ? trail_describe(analysis, &origin->hops.items->to).name : "it";

	if (stall->kind == KIND_PEER_STALLED)
		return arena_printf(analysis->arena, "%s %s %s, for which %s waits", who,
		                    stall->awaited->peer.unaccepted ||
		                                    stall->awaited->peer.state == SOCKET_CONNECTING
		                            ? "does not accept"
		                            : "does not read",
		                    object, waiter);
	if (origin->process == stall->culprit && !origin->next)
		return arena_printf(analysis->arena, "%s %s, and holds up a job of %s", who,
		                    origin->end.clause, finding->unit ?: "systemd");
	if (stall->kind == KIND_LEAKED_DESCRIPTOR)
		return arena_printf(analysis->arena, "%s %s, for which %s waits", who, origin->end.clause,
		                    waiter);
	return arena_printf(analysis->arena, "%s %s, and holds up %s, which waits for %s", who,
	                    origin->end.clause, waiter, object);
}

const char *stall_explain(struct inquiry *inquiry, const struct stall *stall, size_t waiters,
                          struct finding *finding)
{
	const struct trail *origin = stall->origin;
	struct remedy remedy = remedy_of(inquiry, origin);

	/* The peer is itself held up by something that has no command to end it. */
	if (!remedy.command && stall->kind == KIND_PEER_STALLED)
		remedy = remedy_kill(
			inquiry, stall->culprit, NULL,
			"ends the peer and all its connections, so that the waiter gets an error");
	finding->summary = summarise(inquiry->analysis, stall, finding);
	if (waiters > 1)
		finding->summary = arena_printf(inquiry->arena, "%s; so %s %zu more", finding->summary,
		                                waiters > 2 ? "do" : "does", waiters - 1);
	finding->unblock = remedy.command;
	finding->unblock_effect = remedy.effect;
	finding->fix = remedy.fix ?: "give the wait a timeout, so that it ends in an error";
	if (origin->end.note)
		vec_push(inquiry->arena, &finding->notes, origin->end.note);
	/* Who comes to wait is a matter of chance, so only the culprit counts. A shell goes by its script. */
	return arena_printf(inquiry->arena, "%s %s", process_program(stall->culprit), stall->culprit->name);
}

static bool has_recovered(unused const struct snapshot *snapshot, unused const struct finding *finding,
                          nsec_t absent_for)
{
	return absent_for >= LONGEST_MISS;
}

const struct finding_class stopped_holder_class = {.has_recovered = has_recovered};
const struct finding_class leaked_descriptor_class = {.has_recovered = has_recovered};
const struct finding_class peer_stalled_class = {.has_recovered = has_recovered};
const struct finding_class unanswered_prompt_class = {.has_recovered = has_recovered};
const struct finding_class kernel_stall_class = {.has_recovered = has_recovered};
