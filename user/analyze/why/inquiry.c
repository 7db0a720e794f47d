#include "analyze/why/inquiry.h"

#include "analyze/why/answers.h"
#include "analyze/why/job_causes.h"
#include "analyze/why/observation.h"
#include "analyze/why/search.h"
#include "analyze/why/stalls.h"

static int count_unjudged(struct analysis *analysis)
{
	int count = analysis->snapshot->blocked_in_scope;
	struct table judged = {};

	vec_foreach(finding, &analysis->conclusion->verdict.findings)
		vec_foreach(pid, &finding->pids)
			table_set_number(analysis->arena, &judged, *pid, finding);
	vec_foreach(process, &analysis->snapshot->processes)
		for (size_t i = 0; process->in_scope && table_get_number(&judged, process->pid) &&
		                   i < process->threads.count;
		     i++) {
			const struct thread *thread = &process->threads.items[i];

			count -= thread->state == THREAD_STOPPED ||
			         (thread->state == THREAD_ASLEEP && !wait_will_time_out(&thread->wait));
		}
	return MAX(count, 0);
}

int_vec inquire(struct analysis *analysis)
{
	struct inquiry inquiry = {analysis, .arena = analysis->arena};

	if (analysis_has_revision(analysis, REVISION_ANSWERS) && !analysis_is_cut_short(analysis))
		stalls_find(&inquiry);
	if (analysis_has_revision(analysis, REVISION_UNITS))
		job_causes_add(&inquiry);
	if (analysis->snapshot->explains)
		answers_build(&inquiry);
	search_finish(&inquiry);
	observation_ask(&inquiry);
	analysis->conclusion->verdict.unjudged = count_unjudged(analysis);
	vec_sort_unique(&inquiry.outsiders, compare_ints);
	return inquiry.outsiders;
}
