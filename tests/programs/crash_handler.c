/* usage: crash_handler STYLE [GIGABYTES]
 * Two threads deadlock on two mutexes, and the main thread takes SIGABRT as crash handlers do:
 *
 *   none       with no handler
 *   restart    the handler raises the signal again; the kernel would have repeated the call
 *   eintr      the same, but the call would have failed with EINTR
 *   own-stack  the same, on a stack of the handler's own, and through abort()
 *   late       the signal is blocked in the handler, so it strikes once that has returned
 *   spin       SIGUSR1's handler never returns, and SIGABRT has no handler
 *
 * GIGABYTES of memory are mapped too, and hardly touched. */
#include "program.h"

#include <sys/mman.h>

static pthread_mutex_t first = PTHREAD_MUTEX_INITIALIZER, second = PTHREAD_MUTEX_INITIALIZER;

NAMED static void take_both(pthread_mutex_t *one, pthread_mutex_t *other)
{
	pthread_mutex_lock(one);
	meet();
	pthread_mutex_lock(other);
	say("unreachable\n");
}

NAMED static void *take_backwards(void *unused)
{
	take_both(&second, &first);
	return unused;
}

NAMED static void raise_again(int signal)
{
	must(!raise(signal));
}

NAMED static void give_up_for_good(int signal)
{
	(void)signal;
	abort();
}

NAMED static void spin(int signal)
{
	say("spinning\n");
	for (volatile int going = signal; going;)
		continue;
}

static void install_handler(char **argv)
{
	static char stack[SMALL_STACK];
	struct sigaction action = {.sa_handler = raise_again, .sa_flags = SA_RESETHAND | SA_NODEFER};

	if (mode_is(argv, "restart"))
		action.sa_flags |= SA_RESTART;
	if (mode_is(argv, "late"))
		action.sa_flags &= ~SA_NODEFER;
	if (mode_is(argv, "own-stack")) {
		must(!sigaltstack(&(stack_t){stack, .ss_size = sizeof(stack)}, NULL));
		action.sa_flags |= SA_ONSTACK;
		action.sa_handler = give_up_for_good;
	}
	if (mode_is(argv, "spin"))
		signal(SIGUSR1, spin);
	else if (!mode_is(argv, "none"))
		must(!sigaction(SIGABRT, &action, NULL));
}

int main(int argc, char **argv)
{
	size_t size = (size_t)number_argument(argc, argv, 2, 0) << 30;

	if (size) {
		char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
		                    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

		must(memory != MAP_FAILED);
		*memory = 1;
	}
	install_handler(argv);
	start_thread(take_backwards, NULL);
	take_both(&first, &second);
	return 0;
}
