/* How analysis asks what a language's runtime knows of a thread (model/language.h), and shows it. */
#pragma once

#include "analyze/graph/analysis.h"

/* Whether the process's language threads are known. If they cannot be, that is a gap. `watch` reads them
 * only now and then, unless they are `urgent`, as for a finding's stacks. */
bool analysis_has_language_threads(struct analysis *analysis, const struct process *process, bool urgent);
/* Whether they have been asked for and are yet to be read. Whatever else is asked meanwhile may be in vain.
 */
bool language_is_pending(const struct analysis *analysis, const struct process *process);
/* NULL if the runtime knows nothing of it. */
const struct language_thread *language_thread_of(struct analysis *analysis, const struct process *process,
                                                 const struct thread *thread, bool urgent);
/* For a loop over a process's threads, and then the goroutines that have been read. NULL past the last. A
 * stopped process shows no goroutines: its threads say that it is stopped. */
const struct thread *process_next_thread(const struct process *process, const struct thread *previous);

#define foreach_thread_or_goroutine(thread, process) \
	for (const struct thread *(thread) = NULL; ((thread) = process_next_thread(process, thread));)

bool thread_is_of_runtime(const struct process *process, const struct thread *thread);
/* Go's poller waits for all goroutines at once, and has each descriptor in its set for both directions. So
 * only the goroutines can say what is waited for. */
bool thread_is_go_poller(const struct process *process, const struct thread *thread);
/* The thread's name in its language, or else the kernel's. */
const char *thread_name(const struct process *process, const struct thread *thread);
/* "thread 7 (pay)", or "goroutine 1 (main.main) of pid 5". */
const char *thread_title(struct arena *arena, const struct process *process, const struct thread *thread);
/* "threading.Lock ledger"; for a wait whose `type` is set. */
const char *language_wait_object(struct arena *arena, const struct language_wait *wait);
/* A JVM's own frames add nothing to a wait that is named, and loading its symbols takes a third of a scan. */
bool thread_needs_native_frames(const struct analysis *analysis, const struct process *process,
                                const struct thread *thread);
/* The native stack, with the language's frames in the place of the runtime's own. */
struct stack language_stack(struct analysis *analysis, const struct process *process,
                            const struct thread *thread, const struct stack *native);
