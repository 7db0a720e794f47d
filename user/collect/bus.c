#include "collect/bus.h"

#include <systemd/sd-daemon.h>

#include "base/clock.h"

bool systemd_is_running(void)
{
	return sd_booted() > 0;
}

/* sd_bus_call() would wait for the handshake without our timeout. */
static int await_handshake(sd_bus *bus)
{
	nsec_t deadline = clock_now() + BUS_PATIENCE;

	while (sd_bus_is_ready(bus) <= 0) {
		nsec_t left = deadline - clock_now();
		int r = sd_bus_process(bus, NULL);

		if (r == 0)
			r = left > 0 ? sd_bus_wait(bus, left / USEC) : -ETIMEDOUT;
		if (r < 0 && r != -EINTR)
			return r;
	}
	return 0;
}

int bus_connect(const char *socket_path, sd_bus **ret)
{
	cleanup(sd_bus_close_unrefp) sd_bus *bus = NULL;
	cleanup(arena_free) struct arena arena = {};
	int r = sd_bus_new(&bus);

	if (r >= 0)
		r = sd_bus_set_address(bus, arena_printf(&arena, "unix:path=%s", socket_path));
	if (r >= 0)
		r = sd_bus_set_method_call_timeout(bus, BUS_PATIENCE / USEC);
	if (r >= 0)
		r = sd_bus_start(bus);
	if (r >= 0)
		r = await_handshake(bus);
	if (r < 0)
		return r;
	*ret = take(bus);
	return 0;
}

int bus_call_manager(sd_bus *bus, const char *method, sd_bus_message **ret, const char *types, ...)
{
	va_list arguments;
	int r;

	va_start(arguments, types);
	r = sd_bus_call_methodv(bus, NULL, SYSTEMD_PATH, SYSTEMD_INTERFACE ".Manager", method, NULL, ret,
	                        types, arguments);
	va_end(arguments);
	return r;
}
