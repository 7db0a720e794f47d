/* One thread wants a mutex in a callback of the dynamic loader, and its holder calls into the loader. */
#include "program.h"

#include <link.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

static NAMED int visit_library(struct dl_phdr_info *library, size_t size, void *unused)
{
	must(library && size && !unused);
	meet();
	must(!pthread_mutex_lock(&mutex));
	return 1;
}

static void *list_libraries(void *unused)
{
	dl_iterate_phdr(visit_library, NULL);
	return unused;
}

int main(void)
{
	pthread_mutex_lock(&mutex);
	start_thread(list_libraries, NULL);
	meet();
	list_libraries(NULL);
	return 0;
}
