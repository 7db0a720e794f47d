#include "engine/watch/pace.h"

#define SCOPED_TICK (200 * MSEC)
#define HOST_TICK SECOND
#define LONGEST_TICK (10 * SECOND)
#define SHORTEST_TICK (20 * MSEC)
/* Caps the interval by the number of threads, so that a slow CPU does not delay reports on a small host. */
#define MOST_PER_THREAD MSEC
enum {
	USUAL_PAUSE_FACTOR = 250, /* the usual interval, as a multiple of a scan's cost */
	SHORTEST_PAUSE_FACTOR = 10,
	PROC_COST_FACTOR = 10
};

static int compare_costs(const void *left, const void *right)
{
	nsec_t a = *(const nsec_t *)left, b = *(const nsec_t *)right;

	return (a > b) - (a < b);
}

/* The median, so that one scan with much to read does not delay the next. */
static nsec_t usual_cost(const struct pace *pace)
{
	struct pace sorted = *pace;

	qsort(sorted.costs, PACE_SAMPLES, sizeof(*sorted.costs), compare_costs);
	return sorted.costs[PACE_SAMPLES / 2];
}

void pace_record(struct pace *pace, nsec_t cost)
{
	pace->costs[pace->scans++ % PACE_SAMPLES] = cost;
}

nsec_t pace_shortest_interval(const struct pace *pace)
{
	return MIN(MAX(SHORTEST_TICK, SHORTEST_PAUSE_FACTOR * usual_cost(pace)), LONGEST_TICK);
}

nsec_t pace_interval(const struct pace *pace, const struct snapshot *snapshot, size_t threads)
{
	nsec_t longest = (nsec_t)threads * MOST_PER_THREAD * (snapshot->has_bpf ? 1 : PROC_COST_FACTOR);
	nsec_t thrifty =
		MIN(USUAL_PAUSE_FACTOR * usual_cost(pace), MIN(MAX(longest, HOST_TICK), LONGEST_TICK));

	return MAX(MAX(snapshot->scoped ? SCOPED_TICK : HOST_TICK, thrifty), pace_shortest_interval(pace));
}
