/* A connection to the system manager's private socket that never blocks, and lists the jobs when asked. */
#pragma once

#include "probe/systemd/systemd_signals.h"
#include "systemd/bus.h"

struct systemd_link {
	sd_event *loop;
	struct systemd_ledger *ledger;
	void *context;
	void (*on_signal)(void *context, sd_bus_message *message);
	/* The answer has come. What was seen before it must reach the ledger now. */
	void (*on_answer)(void *context);
	/* With 0 when the ledger has been listed, or with an error when the connection or the call failed. */
	void (*on_done)(void *context, int error);

	sd_bus *bus;
	sd_bus_slot *listing;
};

/* Connects if need be. With `signals`, lists the units for it too. There is no time limit, so a manager that
 * is wedged is asked only once. */
int systemd_link_list(struct systemd_link *link, struct systemd_signals *signals);
/* Handles all that has arrived. */
void systemd_link_catch_up(struct systemd_link *link);
void systemd_link_close(struct systemd_link *link);
