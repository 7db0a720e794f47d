/* A record holds a thread's registers in the order of their DWARF numbers, with room for those of any
 * architecture: a core file may come from another one than the host. */
#pragma once

enum {
	RECORD_REGISTERS = 33
};
