#include "target/live/origin.h"

#include <limits.h>
#include <systemd/sd-id128.h>

#include "base/clock.h"

struct origin origin_read(void)
{
	static char host[HOST_NAME_MAX + 1], boot_id[SD_ID128_UUID_STRING_MAX];
	sd_id128_t boot;

	if (!*boot_id && sd_id128_get_boot(&boot) >= 0)
		sd_id128_to_uuid_string(boot, boot_id);
	/* The service can start before the host is given its name. */
	gethostname(host, sizeof(host) - 1);
	return (struct origin){host, boot_id, clock_now(), clock_wall_offset()};
}
