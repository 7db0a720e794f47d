#include "model/process.h"

#include <signal.h>

#include "base/text.h"
#include "model/shell_name.h"

struct thread *process_find_thread(const struct process *process, int tid)
{
	bool is_goroutine = process && tid >= FIRST_GOROUTINE_ID && process->goroutines.count;

	if (!process || !process->threads.count)
		return NULL;
	return bsearch(&tid, is_goroutine ? process->goroutines.items : process->threads.items,
	               is_goroutine ? process->goroutines.count : process->threads.count,
	               sizeof(struct thread), compare_ints);
}

const struct language_thread *process_language_thread(const struct process *process,
                                                      const struct thread *thread)
{
	return language_threads_find(&process->language_threads.threads, thread->tid);
}

bool thread_is_main(const struct process *process, const struct thread *thread)
{
	const struct language_thread *known = process_language_thread(process, thread);

	if (!process->language_threads.threads.count)
		return thread->tid == process->pid;
	return known && known->role == THREAD_MAIN;
}

struct lock_words *process_find_lock(const struct process *process, uint64_t address)
{
	size_t number = (size_t)table_get_number(&process->lock_numbers, address);

	return number ? &process->locks.items[number - 1] : NULL;
}

struct lock_words *process_add_lock(struct process *process, uint64_t address)
{
	struct lock_words *lock = process_find_lock(process, address);

	if (lock)
		return lock;
	lock = vec_push(&process->arena, &process->locks, (struct lock_words){.address = address});
	table_set_number(&process->arena, &process->lock_numbers, address, (void *)process->locks.count);
	return lock;
}

void process_index_locks(struct process *process)
{
	for (size_t i = 0; i < process->locks.count; i++)
		table_set_number(&process->arena, &process->lock_numbers, process->locks.items[i].address,
		                 (void *)(i + 1));
}

bool thread_is_parked(const struct thread *thread, nsec_t now)
{
	return wait_is_indefinite(&thread->wait) && thread->since <= now - 100 * MSEC;
}

const struct thread *process_live_thread(const struct process *process)
{
	const struct thread *leader = process_find_thread(process, process->pid);

	if (leader && leader->state != THREAD_DEAD)
		return leader;
	vec_foreach(thread, &process->threads)
		if (thread->state != THREAD_DEAD)
			return thread;
	return NULL;
}

size_t process_live_threads(const struct process *process)
{
	const struct thread *leader = process_find_thread(process, process->pid);

	/* Only the main thread lingers after its exit. */
	return process->threads.count - (leader && leader->state == THREAD_DEAD);
}

bool process_is_searched(const struct process *process)
{
	return process->descriptors.fact.state || !process_live_thread(process);
}

nsec_t process_last_ran(const struct process *process)
{
	nsec_t latest = 0;

	vec_foreach(thread, &process->threads)
		latest = MAX(latest, thread->since);
	return latest;
}

const char *process_program(const struct process *process)
{
	return process->identity.exe ? path_name(process->identity.exe) : process->name;
}

bool process_is_shell(const struct process *process)
{
	return name_is_shell(process->name);
}

bool process_runs_script(const struct process *process)
{
	return process_is_shell(process) || name_is_shell(process_program(process));
}

bool process_same_program(const struct process *a, const struct process *b)
{
	return text_is(a->identity.exe, b->identity.exe ?: "");
}

bool process_has_old_rwlocks(const struct process *process)
{
	return process->libc.three_state && process->libc.version &&
	       strverscmp(process->libc.version, "2.25") < 0;
}

bool process_has_many_descriptors(const struct process *process)
{
	return process->table_size > 256;
}

bool process_has_timers(const struct process *process)
{
	return process->alarm.at || process->alarm.repeats || process->timers.count ||
	       process->has_unread_timers;
}

static bool ticks(const struct timer *timer)
{
	return timer->interval && timer->interval <= LONGEST_TICK_INTERVAL;
}

bool process_ticks(const struct process *process)
{
	vec_foreach(timer, &process->timers)
		if (ticks(timer))
			return true;
	return ticks(&process->alarm);
}

bool signals_catch(const struct signals *signals, int signal)
{
	return signal > 0 && signal <= 64 && signals->caught & SIGNAL_BIT(signal);
}

uint64_t signals_caught_asynchronously(const struct signals *signals)
{
	return signals->caught & ~(SIGNAL_BIT(32) | SIGNAL_BIT(33) | SIGNAL_BIT(SIGSEGV) |
	                           SIGNAL_BIT(SIGBUS) | SIGNAL_BIT(SIGILL) | SIGNAL_BIT(SIGFPE) |
	                           SIGNAL_BIT(SIGTRAP) | SIGNAL_BIT(SIGABRT) | SIGNAL_BIT(SIGSYS));
}

nsec_t start_time_round(uint64_t start)
{
	return (nsec_t)(start - start % (10 * MSEC));
}

const struct wait *wait_at_first_look(const struct thread *thread)
{
	return thread->moved ? &thread->left_wait : &thread->wait;
}
