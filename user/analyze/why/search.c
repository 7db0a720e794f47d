#include "analyze/why/search.h"

#include "analyze/waits/sockets.h"
/* A busy process loses its list of descriptors at every scan of `watch`. But what a thread has waited for
 * since some time was in its holder's hands by then. So a process is listed once after that time, and from
 * then on only the descriptors that it was known to have are checked. */
struct search {
	const struct process
		*stalest; /* of those whose descriptors are not known now, the one listed longest ago */
	bool scope_is_listed;
	bool wants_scope;
	nsec_t wants_all_since;
	struct table inodes;
};

static bool is_near(const struct snapshot *snapshot, const struct process *process)
{
	return snapshot->scoped && process->in_scope;
}

static struct search *search_of(struct inquiry *inquiry)
{
	const struct snapshot *snapshot = inquiry->analysis->snapshot;
	struct search *search = inquiry->search;

	if (search)
		return search;
	search = inquiry->search = arena_new(inquiry->arena, struct search);

	search->scope_is_listed = true;
	vec_foreach(process, &snapshot->processes)
		if (!process_is_searched(process)) {
			if (!search->stalest || process->listed_at < search->stalest->listed_at)
				search->stalest = process;
			search->scope_is_listed &= !is_near(snapshot, process) || process->listed_at;
		}
	return search;
}

/* A wait with a timeout begins anew in each round, so its own age says nothing. */
static nsec_t waits_since(const struct inquiry *inquiry, const struct trail *trail)
{
	nsec_t since = wait_will_time_out(&trail->thread->wait)
	                       ? analysis_started(inquiry->analysis, trail->process)
	                       : trail->since;

	return inquiry->analysis->snapshot->explains ? inquiry->analysis->now : MAX(since, 1);
}

bool search_is_complete(struct inquiry *inquiry, const struct trail *trail)
{
	struct search *search = search_of(inquiry);
	nsec_t since = waits_since(inquiry, trail);

	search->wants_all_since = MAX(search->wants_all_since, since);
	if (!search->stalest || search->stalest->listed_at >= since)
		return true;
	analysis_consult(inquiry->analysis, search->stalest);
	return false;
}

/* Each worker of a pool may have inherited the pipes of all earlier ones, so listing them all takes quadratic
 * time. Their parent has the other ends, which makes them idle. */
bool search_stops_at_parent(struct inquiry *inquiry, const struct trail *trail, const struct awaited *awaited,
                            holding_filter filter)
{
	struct analysis *analysis = inquiry->analysis;
	const struct process *parent =
		analysis->snapshot->explains ? analysis_process(analysis, trail->process->parent) : NULL;
	const struct thread *thread = parent ? process_live_thread(parent) : NULL;
	holding_vec holdings;

	if (!thread || thread->state == THREAD_STOPPED || !parent->in_scope)
		return false;
	if (!process_is_searched(parent)) {
		analysis_need(analysis, (struct need){NEED_DESCRIPTORS, .pid = parent->pid});
		return true;
	}
	holdings =
		holders_find(analysis, &(struct node){.process = trail->process, .awaited = awaited}, filter);
	vec_foreach(holding, &holdings)
		if (holding->process == parent)
			return true;
	return false;
}

holding_vec search_holders(struct inquiry *inquiry, const struct trail *trail, const struct awaited *awaited,
                           holding_filter filter)
{
	struct search *search = search_of(inquiry);
	holding_vec all = holders_find(inquiry->analysis,
	                               &(struct node){.process = trail->process, .awaited = awaited}, filter),
		    found = {};

	table_set_number(inquiry->arena, &search->inodes, awaited->descriptor.inode, search);
	vec_foreach(holding, &all)
		if (holding == all.items || holding[-1].process != holding->process)
			vec_push(inquiry->arena, &found, *holding);
	search->wants_scope = true;
	if (!found.count && search->scope_is_listed)
		search_is_complete(inquiry, trail);
	return found;
}

holding_vec search_far_end(struct inquiry *inquiry, const struct trail *trail, const struct peer *peer)
{
	return search_holders(inquiry, trail, &(struct awaited){.descriptor.inode = peer->inode},
	                      socket_is_far_end);
}

static bool had_one(const struct search *search, const struct process *process)
{
	vec_foreach(known, &process->known_descriptors)
		if (table_get_number(&search->inodes, known->inode))
			return true;
	return false;
}

void search_finish(struct inquiry *inquiry)
{
	struct analysis *analysis = inquiry->analysis;
	const struct search *search = inquiry->search;

	vec_foreach(process, &analysis->snapshot->processes) {
		if (!search || process_is_searched(process))
			continue;
		if (process->listed_at < search->wants_all_since ||
		    (!process->listed_at && search->wants_scope && is_near(analysis->snapshot, process)))
			analysis_need(analysis, (struct need){NEED_DESCRIPTORS, .pid = process->pid});
		else if (!process->descriptors.recheck_fact.state && had_one(search, process))
			analysis_need(analysis, (struct need){NEED_KNOWN_DESCRIPTORS, .pid = process->pid});
	}
}

const struct trail *search_heaviest(struct inquiry *inquiry, const holding_vec *holdings, process_vec *ret)
{
	const struct trail *best = NULL;

	vec_foreach(holding, holdings) {
		const struct trail *trail = trail_of_process(inquiry, holding->process, NULL);

		vec_push(inquiry->arena, ret, holding->process);
		if (trail && trail_outweighs(trail, best))
			best = trail;
	}
	return best;
}
