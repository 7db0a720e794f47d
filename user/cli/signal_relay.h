/* Passes the signals that `run` receives on to its command.
 *
 * The command stays in our process group. So it can read the terminal, and ^Z and `fg` stop and continue us
 * both, with no help from us. */
#pragma once

#include "cli/process_tree.h"

/* Blocks the signals. Call it before the command or any thread starts. */
void signal_relay_open(void);
/* Waits for one signal, until that time at most. Passes it on, unless it is SIGCHLD. */
void signal_relay_await(const struct process_tree *tree, nsec_t until);
/* Makes sure that we are not stopped at that time. */
void signal_relay_continue_at(nsec_t time);
/* Dies of the signal, without a core dump. Returns if we cannot, as when we are PID 1. */
void signal_relay_die(int number);
