/* A 32-bit Arm program that needs no libc. The parent waits for its child, which reads a pipe whose write end
 * the parent has forgotten to close. */
enum {
	CALL_FORK = 2,
	CALL_READ = 3,
	CALL_CLOSE = 6,
	CALL_PIPE = 42,
	CALL_WAIT4 = 114
};

static long call(long number, long first, long second, long third)
{
	register long r0 __asm__("r0") = first, r1 __asm__("r1") = second, r2 __asm__("r2") = third,
			 r3 __asm__("r3") = 0, r7 __asm__("r7") = number;

	__asm__ volatile("svc 0" : "+r"(r0) : "r"(r1), "r"(r2), "r"(r3), "r"(r7) : "memory");
	return r0;
}

void _start(void)
{
	static int ends[2];
	static char byte;

	call(CALL_PIPE, (long)ends, 0, 0);
	if (call(CALL_FORK, 0, 0, 0)) {
		call(CALL_WAIT4, -1, 0, 0);
	} else {
		call(CALL_CLOSE, ends[1], 0, 0);
		call(CALL_READ, ends[0], (long)&byte, 1);
	}
	__builtin_trap();
}
