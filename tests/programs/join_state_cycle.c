/* join_cycle as glibc 2.43 has it, imitated on an older one: the joiner sleeps on `joinstate`, a word in the
 * other thread's control block that is 2 while it can be joined, and no longer on that thread's id. */
#include "program.h"

#include <linux/futex.h>
#include <sys/syscall.h>

enum {
	JOINABLE = 2,
	SPARE_WORD = 0x500 /* among the values of thread-specific keys, which this program has none of */
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static NAMED void *want_mutex(void *unused)
{
	pthread_mutex_lock(&mutex);
	return unused;
}

int main(void)
{
	int *state;

	pthread_mutex_lock(&mutex);
	state = (int *)(start_thread(want_mutex, NULL) + SPARE_WORD);
	*state = JOINABLE;
	return (int)syscall(SYS_futex, state, FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME, JOINABLE, NULL, NULL,
	                    FUTEX_BITSET_MATCH_ANY);
}
