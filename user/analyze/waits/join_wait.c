/* pthread_join() waits for the thread whose control block holds its futex. */
#include "analyze/waits/language_wait.h"
#include "analyze/waits/thread_ids.h"
#include "analyze/waits/waits.h"

/* A JVM's first thread only joins the one that runs main(), and is no part of what that does. */
static bool is_worth_following(struct analysis *analysis, const struct node *node,
                               const struct thread *joined)
{
	return thread_is_followed(node->process, joined) ||
	       (language_wait_followed(analysis, node->process, joined) &&
	        !thread_is_of_runtime(node->process, node->thread));
}

void join_wait(struct analysis *analysis, struct node *node)
{
	const struct wait *wait = &node->thread->wait;
	const struct lock_words *words = process_find_lock(node->process, wait->futex.address);
	const struct thread *joined = thread_ids_find(
		analysis, node->process, words && words->joined ? words->joined : wait->futex.expected);

	if (!joined)
		thread_ids_are_known(analysis, node->process);
	if (!joined || !is_worth_following(analysis, node, joined))
		return;
	words = lock_words_of(analysis, node);
	node->rule.guessed = node->process->is_32_bit;
	if (words && words->word == (uint32_t)wait->futex.expected &&
	    (words->is_thread_id || words->joined || node->rule.guessed))
		analysis_edge(analysis, node, thread_node(analysis, node->process, joined),
		              "waits for %s to end");
}
