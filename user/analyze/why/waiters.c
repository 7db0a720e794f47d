#include "analyze/why/waiters.h"

struct listing {
	struct chain_builder *chain;
	struct table shown; /* by tid */
	struct table alike; /* a link's number, by waiters_kernel_likeness() */
};

const char *waiters_kernel_likeness(struct analysis *analysis, const struct trail *trail)
{
	const struct kernel_wait *wait =
		kernel_wait_at(&analysis->snapshot->kernel, trail->thread->kernel_wait);
	const struct hop *hop = trail->hops.items;

	if (!wait || !wait->cgroup || !trail->hops.count || !hop->to.name)
		return NULL;
	return arena_printf(analysis->arena, "%" PRIx64 " %s\n%s\n%s",
	                    stack_hash(&trail->thread->kernel_stack), trail->process->name, wait->cgroup,
	                    hop->to.name);
}

static void add_trail(struct listing *listing, const struct trail *trail, unsigned flags)
{
	struct chain_builder *chain = listing->chain;
	const char *key = flags & LINK_VICTIM ? waiters_kernel_likeness(chain->analysis, trail) : NULL;
	size_t number = (size_t)table_get_string(&listing->alike, key);
	struct trail first_hop = *trail;

	if (number)
		return chain_add_alike(chain, number, trail->process->pid);
	if (key) {
		first_hop.hops.count = 1;
		first_hop.next = trail->hops.count == 1 ? trail->next : NULL;
		chain->last_number = 0;
		trail_add_hops(chain, &first_hop, flags);
		table_set_string(chain->analysis->arena, &listing->alike, key, (void *)chain->last_number);
	}
	trail_add_hops(chain, trail, flags);
}

static void add_path(struct listing *listing, const struct trail *trail, unsigned flags)
{
	for (; trail && !table_get_number(&listing->shown, trail->thread->tid); trail = trail->next) {
		table_set_number(listing->chain->analysis->arena, &listing->shown, trail->thread->tid,
		                 listing);
		add_trail(listing, trail, flags);
	}
}

void waiters_add_to_chain(struct chain_builder *chain, const struct trail *origin, const trail_vec *waiters)
{
	struct listing listing = {.chain = chain};

	add_path(&listing, origin, LINK_GROUPED);
	vec_foreach(waiter, waiters)
		add_path(&listing, *waiter, LINK_GROUPED | LINK_VICTIM);
}
