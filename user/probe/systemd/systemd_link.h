/* A non-blocking connection to the system manager's private socket. It receives signals, and lists
 * the jobs on request. */
#pragma once

#include "probe/systemd/systemd_signals.h"
#include "systemd/bus.h"

struct systemd_link {
	sd_event *loop;
	struct systemd_ledger *ledger;
	void *context;
	void (*on_signal)(void *context, sd_bus_message *message);
	/* Called when the answer to ListJobs arrives. Whatever was observed before it must
	 * reach the ledger now. */
	void (*on_answer)(void *context);
	/* Called with 0 once the listed jobs are in the ledger, or with an error if the connection
	 * or the call failed. */
	void (*on_done)(void *context, int error);

	sd_bus *bus;
	sd_bus_slot *listing;
};

/* Starts a listing of the jobs, connecting first if need be. With `signals`, also lists the units into it.
 * The call has no timeout, so a manager that is hung is asked only once. */
int systemd_link_list(struct systemd_link *link, struct systemd_signals *signals);
/* Handles every message that has arrived. */
void systemd_link_catch_up(struct systemd_link *link);
void systemd_link_close(struct systemd_link *link);
