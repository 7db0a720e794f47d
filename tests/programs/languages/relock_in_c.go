// A Go program whose C code locks one mutex twice.
package main

/*
#include <pthread.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

void lock_twice(void)
{
	pthread_mutex_lock(&mutex);
	pthread_mutex_lock(&mutex);
}
*/
import "C"

func main() {
	C.lock_twice()
}
