#include "analyze/waits/holders.h"

#include "analyze/waits/handlers.h"
#include "analyze/waits/waits.h"

struct holders {
	struct table by_file;
	bool complete;
	bool has_unreadable;
	/* A process in scope that may have passed a descriptor out of the scope. */
	const struct process *possible_sender;
	const struct process
		*hidden_holder;             /* a process that may hold descriptors that /proc does not show */
	struct table kin_of_hidden_holders; /* the pids of the processes known to hold some, and of their
	                                       parents */
};

enum tally {
	TALLY_PENDING,
	TALLY_UNKNOWN,
	TALLY_WHOLE,
	TALLY_SHORT /* the kernel counts references that no known holder explains */
};

static void index_process(struct analysis *analysis, struct holders *holders, const struct process *process)
{
	const struct descriptors *descriptors = &process->descriptors;

	holders->complete &= process_is_searched(process);
	holders->has_unreadable |= descriptors->fact.state == FACT_FAILED;
	if (descriptors->hides_some || descriptors->may_hide_some)
		holders->hidden_holder = process;
	if (descriptors->hides_some) {
		table_set_number(analysis->arena, &holders->kin_of_hidden_holders, process->pid, holders);
		table_set_number(analysis->arena, &holders->kin_of_hidden_holders, process->parent, holders);
	}
	if (process->in_scope && (descriptors->fact.state == FACT_FAILED || descriptors->hides_some))
		holders->possible_sender = process;
	vec_foreach(held, &descriptors->held) {
		const uint64_t key[] = {held->device, held->inode};
		holding_vec *list = table_get(&holders->by_file, key, sizeof(key));

		if (process->in_scope && held->kind == DESCRIPTOR_SOCKET)
			holders->possible_sender = process;
		if (!list) {
			list = arena_new(analysis->arena, holding_vec);
			table_set(analysis->arena, &holders->by_file, key, sizeof(key), list);
		}
		vec_push(analysis->arena, list, (struct holding){process, held});
	}
}

uint64_t holders_sought_inode(const struct node *node)
{
	return node->awaited->peer.inode ?: node->awaited->descriptor.inode;
}

holding_vec holders_find(struct analysis *analysis, const struct node *node, holding_filter is_in_the_way)
{
	const uint64_t key[] = {node->awaited->descriptor.device, holders_sought_inode(node)};
	const holding_vec *all;
	holding_vec found = {};

	if (!analysis->holders) {
		analysis->holders = arena_new(analysis->arena, struct holders);
		analysis->holders->complete = !analysis->snapshot->omits_unsearched;
		vec_foreach(process, &analysis->snapshot->processes)
			index_process(analysis, analysis->holders, process);
	}
	all = table_get(&analysis->holders->by_file, key, sizeof(key));
	for (size_t i = 0; all && i < all->count; i++) {
		analysis_consult(analysis, all->items[i].process);
		if (is_in_the_way(node, &all->items[i]))
			vec_push(analysis->arena, &found, all->items[i]);
	}
	return found;
}

static bool holders_can_be_counted(const struct analysis *analysis)
{
	return analysis->snapshot->has_bpf && analysis_has_revision(analysis, REVISION_RESCUERS);
}

bool holders_are_counted(struct analysis *analysis, const struct process *process)
{
	const struct descriptors *descriptors = &process->descriptors;

	return holders_can_be_counted(analysis) &&
	       analysis_has(analysis, descriptors->fact,
	                    (struct need){NEED_DESCRIPTORS, .pid = process->pid}) &&
	       analysis_has(analysis, descriptors->counts_fact,
	                    (struct need){NEED_REFERENCE_COUNTS, .pid = process->pid});
}

/* Whether the known holders account for all of the kernel's references. POSIX record locks are skipped: each
 * belongs to one process, however many share the file. */
static bool explain_all_references(const holding_vec *holdings)
{
	cleanup(arena_free) struct arena arena = {};
	const struct holding *last = NULL;
	struct table uses = {};

	vec_foreach(holding, holdings) {
		const struct descriptor *held = holding->descriptor;
		int64_t *sum;

		if (held->lock.per_process ||
		    (last && last->process == holding->process && last->descriptor->fd == held->fd))
			continue;
		sum = table_get_number(&uses, held->description) ?: arena_new(&arena, int64_t);
		*sum += held->uses;
		table_set_number(&arena, &uses, held->description, sum);
		last = holding;
	}
	vec_foreach(holding, holdings) {
		const struct descriptor *held = holding->descriptor;
		const int64_t *sum = table_get_number(&uses, held->description);

		if (!held->lock.per_process &&
		    (!sum || *sum < held->references || uses.count < (size_t)held->openings))
			return false;
	}
	return true;
}

static enum tally tally_up(const struct analysis *analysis, const holding_vec *holdings)
{
	enum tally tally = TALLY_WHOLE;

	if (!holders_can_be_counted(analysis) || !holdings->count)
		return TALLY_UNKNOWN;
	vec_foreach(holding, holdings) {
		const struct descriptors *descriptors = &holding->process->descriptors;

		if (!descriptors->fact.state ||
		    (descriptors->fact.state == FACT_KNOWN && !descriptors->counts_fact.state))
			return TALLY_PENDING;
		if (descriptors->counts_fact.state != FACT_KNOWN)
			tally = TALLY_UNKNOWN;
	}
	return tally == TALLY_WHOLE && !explain_all_references(holdings) ? TALLY_SHORT : tally;
}

/* Nothing shows which descriptors are in flight on a socket. If the receiver is a holder's parent, child or
 * sibling, this file may well be among them, so the node can move. Any other receiver only prevents a proof:
 * PID 1 stores namespace descriptors that way permanently. */
static void weigh_hidden_descriptors(struct analysis *analysis, struct node *node,
                                     const holding_vec *holdings)
{
	const struct holders *holders = analysis->holders;

	if (!analysis_has_revision(analysis, REVISION_RESCUERS))
		return;
	node->rule.guessed |= holders->hidden_holder || holders_can_be_counted(analysis);
	if (!holders->hidden_holder || !holdings->count)
		return;
	analysis_consult(analysis, holders->hidden_holder);
	node->rule.doubt =
		"Without BPF it cannot be seen whether another process holds this too, as in flight on "
		"a socket.";
	vec_foreach(holding, holdings)
		if (table_get_number(&holders->kin_of_hidden_holders, holding->process->pid) ||
		    (holding->process->parent > 1 &&
		     table_get_number(&holders->kin_of_hidden_holders, holding->process->parent)))
			node_can_move(node, MOVE_UNSEEN_HOLDER);
}

/* `run` cannot read other users' processes without root. But a pipe or a locked file of its command can reach
 * them only over a socket. If the command inherited it, hangsnoop holds it too, and is outside the scope. */
static bool is_confined_to_scope(struct analysis *analysis, const struct node *node,
                                 const holding_vec *holdings)
{
	if (!analysis->snapshot->expects_refusals || node->type == NODE_SOCKET || !holdings->count)
		return false;
	vec_foreach(holding, holdings)
		if (!holding->process->in_scope)
			return false;
	if (analysis->holders->possible_sender)
		analysis_consult(analysis, analysis->holders->possible_sender);
	return !analysis->holders->possible_sender;
}

/* References are left over although every process has been searched. */
static void assume_unseen_holder(struct analysis *analysis, struct node *node, const holding_vec *holdings)
{
	if (!node->rule.can_move && analysis_has_revision(analysis, REVISION_KERNEL))
		vec_foreach(holding, holdings)
			analysis_has(analysis, holding->process->descriptors.recount_fact,
			             (struct need){NEED_RECOUNT, holding->process->pid,
			                           .which = holding->descriptor->description});
	node_can_move(node, MOVE_UNSEEN_HOLDER);
}

void holders_add_edges(struct analysis *analysis, struct node *node, const holding_vec *holdings,
                       const char *why)
{
	const struct holders *holders = analysis->holders;
	enum tally tally = tally_up(analysis, holdings);
	const struct process *last = NULL;

	vec_foreach(holding, holdings) {
		if (holding->process == last)
			continue;
		last = holding->process;
		if (last->descriptors.hides_some)
			node_can_move(node, MOVE_UNSEEN_HOLDER);
		analysis_edge(analysis, node, process_node(analysis, last), why);
		handlers_may_free(analysis, node, last);
	}
	if (tally == TALLY_WHOLE)
		return;
	node->rule.unsearched = !holders->complete || tally == TALLY_PENDING;
	if (tally == TALLY_UNKNOWN && is_confined_to_scope(analysis, node, holdings))
		return;
	node->rule.guessed |= !analysis->snapshot->sees_all_processes || holders->has_unreadable;
	if (tally == TALLY_UNKNOWN)
		weigh_hidden_descriptors(analysis, node, holdings);
	/* A process that cannot be read may be the missing holder, and that is reported as a gap. */
	else if (!node->rule.unsearched && !holders->has_unreadable)
		assume_unseen_holder(analysis, node, holdings);
}
