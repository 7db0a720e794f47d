/* usage: relock [SECONDS]
 * The only thread locks its mutex twice, with an alarm pending if SECONDS is given. $SECRET is copied to
 * its stack and next to the mutex, where no output may pick it up. */
#include "program.h"

enum {
	SECRET_SIZE = 64
};

static struct {
	pthread_mutex_t mutex;
	volatile char secret[SECRET_SIZE];
} guarded = {.mutex = PTHREAD_MUTEX_INITIALIZER};

static NAMED int lock_again(const char *secret)
{
	volatile char on_stack[SECRET_SIZE] = {0};

	for (int i = 0; secret && secret[i] && i < SECRET_SIZE; i++)
		on_stack[i] = guarded.secret[i] = secret[i];
	pthread_mutex_lock(&guarded.mutex);
	return on_stack[0];
}

int main(int argc, char **argv)
{
	alarm(number_argument(argc, argv, 1, 0));
	pthread_mutex_lock(&guarded.mutex);
	return lock_again(getenv("SECRET"));
}
