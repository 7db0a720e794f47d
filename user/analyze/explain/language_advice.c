#include "analyze/explain/language_advice.h"

#include "base/text.h"

static const char *fix_of_dead_owner(const struct node *lock)
{
	if (lock->language_wait->shared_id)
		return "a process was killed while it held the queue's lock: find what killed it, such as "
		       "the OOM killer or terminate(), and use ProcessPoolExecutor, which notices a lost "
		       "worker";
	return lock->process->language.language == LANGUAGE_JAVA
	               ? "unlock in a `finally` block, so that an exception cannot leave the lock held"
	               : "take the lock in a `with` block, so that an exception cannot leave it held";
}

static const char *fix_of_self_deadlock(const struct node *lock)
{
	if (lock->language_wait->needs_all || text_after(lock->name, "the readers"))
		return "release the read lock before asking for the write lock: it cannot be upgraded";
	return lock->process->language.language == LANGUAGE_PYTHON
	               ? "release the lock before this call, or use threading.RLock, which its holder can "
	                 "take again"
	               : "release the lock before this call, on every path: it cannot be taken twice";
}

static const char *fix_of_cycle(const struct node *lock)
{
	if (text_is(lock->name, "the GIL"))
		return "release the GIL before waiting for a native lock (Py_BEGIN_ALLOW_THREADS, or "
		       "ctypes.CDLL in place of PyDLL), or release that lock before taking the GIL back";
	if (text_after(lock->name, "the import lock"))
		return "do not wait for a lock or a thread while a module is being imported: move that out "
		       "of the module's top level";
	if (text_after(lock->name, "the initialisation"))
		return "do not use another class, or wait for a lock or a thread, from a static initialiser "
		       "whose class they need in turn";
	if (text_after(lock->name, "the read lock"))
		return "do not take the read lock again while holding it: the second read waits behind any "
		       "writer";
	return NULL;
}

static void add_note(struct analysis *analysis, struct finding *finding, const char *note)
{
	if (!strings_contain(&finding->notes, note))
		vec_push(analysis->arena, &finding->notes, note);
}

static void note_basis(struct analysis *analysis, struct finding *finding, const struct node *node)
{
	const struct language_wait *wait = node->language_wait;
	enum language language = node->process->language.language;

	if (finding->certainty == CERTAINTY_PROVEN)
		return;
	if (node->type == NODE_LOCK && language == LANGUAGE_GO)
		add_note(analysis, finding,
		         "Go does not record who holds a mutex. Its holder is guessed from the calls of Lock "
		         "and Unlock in each goroutine's functions.");
	else if (node->type == NODE_LOCK && language == LANGUAGE_PYTHON && wait->anyone_may_end)
		add_note(analysis, finding,
		         "Python does not record who holds such a lock, and any thread may release it. Its "
		         "holder is inferred from each thread's frames.");
	else if (node->type == NODE_THREAD && language == LANGUAGE_JAVA && wait->anyone_may_end)
		add_note(analysis, finding, "Another thread could end this with interrupt().");
}

void language_advise(struct analysis *analysis, struct finding_builder *builder)
{
	struct finding *finding = &builder->finding;

	vec_foreach(item, &builder->core) {
		const struct node *node = *item;

		if (!node->language_wait)
			continue;
		note_basis(analysis, finding, node);
		if (node->type != NODE_LOCK || finding->kind == KIND_JOB_CYCLE)
			continue;
		finding->fix = (finding->kind == KIND_DEAD_OWNER      ? fix_of_dead_owner(node)
		                : finding->kind == KIND_SELF_DEADLOCK ? fix_of_self_deadlock(node)
		                : finding->kind == KIND_LOCK_CYCLE    ? fix_of_cycle(node)
		                                                      : NULL)
		                       ?: finding->fix;
	}
}
