#include "systemd/bus.h"

#include <sys/socket.h>
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/text.h"

bool systemd_is_running(void)
{
	cleanup(arena_free) struct arena arena = {};
	char *name;

	if (sd_booted() > 0 || access(ROOT_OF_PID_1 "/run/systemd/system", F_OK) == 0)
		return true;
	/* PID 1's root may be inaccessible to us. That must end as a gap in coverage, and not be mistaken for
	 * a host without systemd, so go by PID 1's name. */
	return errno != ENOENT && file_read(&arena, "/proc/1/comm", 64, &name, NULL) == 0 &&
	       text_is(name, "systemd\n");
}

const char *systemd_run_path(struct arena *arena, const char *name)
{
	return arena_printf(arena, "%s/run/%s",
	                    access("/run/systemd/private", F_OK) == 0 ? "" : ROOT_OF_PID_1, name);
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

int bus_connect_system(sd_bus **ret)
{
	cleanup(sd_bus_close_unrefp) sd_bus *bus = NULL;
	cleanup(arena_free) struct arena arena = {};
	struct ucred peer;
	socklen_t size = sizeof(peer);
	int r = bus_connect(systemd_run_path(&arena, "systemd/private"), &bus);

	if (r < 0)
		return r;
	if (getsockopt(sd_bus_get_fd(bus), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && !peer.pid)
		return -EXDEV;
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
