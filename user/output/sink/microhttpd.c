#include "output/sink/microhttpd.h"

#include <dlfcn.h>

#include "base/log.h"

#define FIND(name) (mhd.name = dlsym(library, "MHD_" #name))

struct microhttpd mhd;

int microhttpd_open(void)
{
	/* The files in packaging/ name this library too: keep them in step. */
	void *library = dlopen("libmicrohttpd.so.12", RTLD_NOW);

	if (library && FIND(start_daemon) && FIND(stop_daemon) && FIND(create_response_from_buffer) &&
	    FIND(add_response_header) && FIND(queue_response) && FIND(destroy_response))
		return 0;
	return log_error(ELIBACC, "--metrics-listen needs libmicrohttpd, so install that: %s", dlerror());
}
