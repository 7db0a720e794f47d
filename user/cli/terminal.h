/* Remembers the state of the terminal, which a command that we end has no chance to put back. */
#pragma once

#include <termios.h>

struct terminal {
	int fd; /* -1 if there is no terminal, or if it was another job's */
	struct termios modes;
};

void terminal_remember(struct terminal *terminal);
/* Does nothing while another job is in the foreground. */
void terminal_restore(const struct terminal *terminal);
