/* Two threads each hold one rwlock for writing. One wants to write the other's, and one to read. */
#include "program.h"

static pthread_rwlock_t a = PTHREAD_RWLOCK_INITIALIZER, b = PTHREAD_RWLOCK_INITIALIZER;

static NAMED void *write_b_read_a(void *unused)
{
	pthread_rwlock_wrlock(&b);
	meet();
	pthread_rwlock_rdlock(&a);
	return unused;
}

int main(void)
{
	pthread_rwlock_wrlock(&a);
	start_thread(write_b_read_a, NULL);
	meet();
	must(!pthread_rwlock_wrlock(&b));
	return 0;
}
