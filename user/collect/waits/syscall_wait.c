#include "collect/waits/syscall_wait.h"

#include <fcntl.h>
#include <linux/futex.h>
#include <sys/select.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "model/registers.h"

enum {
	CALL_32_READ = 3,
	CALL_32_WRITE = 4,
	CALL_32_WAITPID = 7,
	CALL_32_WAIT4 = 114,
	CALL_32_FUTEX = 240,
	CALL_32_FUTEX_TIME64 = 422,
	CXX_GUARD_CONTENDED = 0x10100,
	LARGEST_PID = 1 << 22,
	NEAREST_FRAMES = 128
};

static struct wait timed(nsec_t timeout)
{
	return (struct wait){WAIT_TIMEOUT, .timeout = timeout};
}

static struct wait decode_futex(const uint64_t *arguments)
{
	int operation = (int)arguments[1] & FUTEX_CMD_MASK;
	uint32_t value = arguments[2];
	struct wait wait = {WAIT_IDLE,
	                    .address = arguments[0],
	                    .value = (int)value,
	                    .shared = !(arguments[1] & FUTEX_PRIVATE_FLAG),
	                    .inherits = operation == FUTEX_LOCK_PI || operation == FUTEX_LOCK_PI2,
	                    .plain = operation == FUTEX_WAIT};

	if (arguments[3])
		return timed(0);
	if (!wait.plain && !wait.inherits && operation != FUTEX_WAIT_BITSET)
		return (struct wait){};
	/* 2 is a contended lock and 3 a write-locked rwlock; robust and musl mutexes set the top bit. */
	if (wait.inherits || value == 2 || (value == 3 && !wait.plain) || value == CXX_GUARD_CONTENDED ||
	    (wait.plain && value & FUTEX_WAITERS && (value & FUTEX_TID_MASK) < LARGEST_PID &&
	     value & FUTEX_TID_MASK))
		wait.kind = WAIT_LOCK;
	else if (wait.shared && value && value <= LARGEST_PID)
		wait.kind = WAIT_JOIN;
	return wait;
}

/* A wait for a process group is taken as one for any child. */
static struct wait decode_child(int pid, uint64_t options)
{
	return options & WNOHANG ? (struct wait){} : (struct wait){WAIT_CHILD, .value = MAX(pid, 0)};
}

static struct wait decode_poll(const uint64_t *arguments)
{
	uint32_t count = arguments[1];

	return (struct wait){!count                 ? WAIT_SIGNAL
	                     : count <= MOST_POLLED ? WAIT_POLL
	                                            : WAIT_EVENTS,
	                     .address = arguments[0], .value = (int)count};
}

static struct wait decode_select(const uint64_t *arguments)
{
	/* A seccomp supervisor can keep a thread asleep in a call whose count is negative. */
	uint32_t count = arguments[0];

	if (arguments[4])
		return timed(0);
	return (struct wait){!count                ? WAIT_SIGNAL
	                     : count <= FD_SETSIZE ? WAIT_SELECT
	                                           : WAIT_EVENTS,
	                     .value = (int)count};
}

static struct wait decode_call(int call, const uint64_t *arguments)
{
	int first = (int)arguments[0];

	switch (call) {
	case SYS_futex:
		return decode_futex(arguments);
	case SYS_wait4:
		return decode_child(first, arguments[2]);
	case SYS_waitid:
		return decode_child(first == P_PID ? (int)arguments[1] : 0, arguments[3]);
	case SYS_rt_sigtimedwait:
		return arguments[2] ? timed(0) : (struct wait){.kind = WAIT_SIGNAL};
	case SYS_rt_sigsuspend:
	case SYS_pause:
		return (struct wait){.kind = WAIT_SIGNAL};
	case SYS_read:
	case SYS_readv:
	case SYS_preadv2:
	case SYS_recvfrom:
	case SYS_recvmsg:
		return (struct wait){WAIT_READ, .value = first};
	case SYS_write:
	case SYS_writev:
	case SYS_pwritev2:
	case SYS_vmsplice:
		return (struct wait){WAIT_WRITE, .value = first};
	case SYS_splice:
		return (struct wait){WAIT_SPLICE, .value = first, .output = (int)arguments[2]};
	case SYS_tee:
		return (struct wait){WAIT_SPLICE, .value = first, .output = (int)arguments[1]};
	case SYS_sendfile:
		return (struct wait){WAIT_SPLICE, .value = (int)arguments[1], .output = first};
	case SYS_poll:
		return (int)arguments[2] >= 0 ? timed((int)arguments[2] * MSEC) : decode_poll(arguments);
	case SYS_ppoll:
		return arguments[2] ? timed(0) : decode_poll(arguments);
	case SYS_select:
	case SYS_pselect6:
		return decode_select(arguments);
	case SYS_epoll_wait:
	case SYS_epoll_pwait:
		return (int)arguments[3] >= 0 ? timed((int)arguments[3] * MSEC)
		                              : (struct wait){WAIT_EPOLL, .value = first};
	case SYS_epoll_pwait2:
		return arguments[3] ? timed(0) : (struct wait){WAIT_EPOLL, .value = first};
	case SYS_open:
		return (struct wait){.address = arguments[0]};
	case SYS_openat:
		return (struct wait){.address = arguments[1]};
	case SYS_flock:
		return (struct wait){WAIT_FLOCK, .value = first};
	case SYS_fcntl:
		if ((int)arguments[1] != F_SETLKW && (int)arguments[1] != F_OFD_SETLKW)
			return (struct wait){};
		return (struct wait){WAIT_RECORD_LOCK, .address = arguments[2], .value = first,
		                     .plain = (int)arguments[1] == F_SETLKW};
	case SYS_nanosleep:
		return (struct wait){WAIT_TIMEOUT, .address = arguments[0]};
	case SYS_clock_nanosleep:
		return (struct wait){WAIT_TIMEOUT, .address = arguments[1] ? 0 : arguments[2]};
	case SYS_restart_syscall:
		/* After a stop, timed waits resume here with their first arguments; so does poll(), timed or
		 * not. */
		if ((int)arguments[2] == -1 && arguments[1] >= 1 && arguments[1] <= MOST_POLLED)
			return decode_poll(arguments);
		return timed(0);
	default:
		return (struct wait){};
	}
}

static struct wait decode_32_bit_call(const struct task_record *record)
{
	const __u64 *registers = record->registers;
	const uint64_t arguments[] = {(uint32_t)registers[REGISTER_BX], (uint32_t)registers[REGISTER_CX],
	                              (uint32_t)registers[REGISTER_DX], (uint32_t)registers[REGISTER_SI]};

	if (record->syscall == CALL_32_FUTEX || record->syscall == CALL_32_FUTEX_TIME64)
		return decode_futex(arguments);
	if (record->syscall == CALL_32_READ || record->syscall == CALL_32_WRITE)
		return decode_call(record->syscall == CALL_32_READ ? SYS_read : SYS_write,
		                   (const uint64_t[5]){arguments[0]});
	if (record->syscall == CALL_32_WAITPID || record->syscall == CALL_32_WAIT4)
		return decode_child((int)arguments[0], arguments[2]);
	return (struct wait){};
}

struct wait syscall_wait_decode(const struct task_record *record)
{
	const __u64 *registers = record->registers;
	const uint64_t arguments[] = {registers[REGISTER_DI], registers[REGISTER_SI], registers[REGISTER_DX],
	                              registers[REGISTER_R10], registers[REGISTER_R8]};
	struct wait wait = {};

	if (record->state == TASK_IS_WAITING && record->has_socket_timeout)
		wait = timed(0);
	else if (record->state == TASK_IS_WAITING)
		wait = record->is_32_bit ? decode_32_bit_call(record)
		                         : decode_call(record->syscall, arguments);
	/* When the kernel refuses such a mutex as a deadlock, glibc sleeps on a word of its own frame. */
	wait.inherits |= wait.kind == WAIT_IDLE && wait.address - registers[REGISTER_SP] < NEAREST_FRAMES;
	wait.syscall = record->is_32_bit ? -1 : record->syscall;
	return wait;
}
