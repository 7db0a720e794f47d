/* usage: exec_at_gate NEXT_GATE PROGRAM [ARGUMENT...]
 * Becomes another program when the gate opens, and gives it a gate of its own. */
#include "program.h"

int main(int argc, char **argv)
{
	must(argc > 2);
	wait_for_gate();
	setenv("GATE", argv[1], 1);
	must(!execv(argv[2], argv + 2));
}
