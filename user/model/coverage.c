#include "model/coverage.h"

#include "base/table.h"
#include "base/text.h"

enum {
	MOST_GAPS_OF_A_REASON = 100
};

const char *const gap_reason_names[GAP_REASONS] = {
	[GAP_PRIVILEGES] = "privileges",
	[GAP_BPF] = "bpf",
	[GAP_PID_NAMESPACE] = "pid-namespace",
	[GAP_LIBC] = "libc",
	[GAP_PROCESS] = "process",
	[GAP_SYSTEMD] = "systemd",
	[GAP_SYSTEMD_PROBES] = "systemd-probes",
	[GAP_EVENTS_LOST] = "events-lost",
	[GAP_LIMIT] = "limit",
	[GAP_TIMEOUT] = "timeout",
	[GAP_NOT_EXAMINED] = "not-examined",
	[GAP_OUTPUT_LOST] = "output-lost",
};

const char *gap_fingerprint(struct arena *arena, const struct gap *gap)
{
	return gap->fingerprint ? arena_printf(arena, "%016" PRIx64, gap->fingerprint) : NULL;
}

/* An acceptance of the known gap must not cover the other one unseen. */
static void merge(struct gap *known, const struct gap *other)
{
	if (!other->blind)
		return;
	if (!known->blind || !other->fingerprint)
		known->fingerprint = other->fingerprint;
	else if (known->fingerprint && known->fingerprint != other->fingerprint)
		known->fingerprint =
			hash_bytes((uint64_t[]){known->fingerprint, other->fingerprint}, sizeof(uint64_t[2]));
	known->blind = true;
}

void gap_add(struct arena *arena, gap_vec *gaps, struct gap gap)
{
	static const char overflow[] = "others";
	size_t alike = 0;

	vec_foreach(known, gaps) {
		if (known->reason != gap.reason)
			continue;
		if (text_is(known->subject, gap.subject)) {
			merge(known, &gap);
			return;
		}
		if (text_is(known->subject, overflow)) {
			known->count++;
			known->blind |= gap.blind;
			return;
		}
		alike++;
	}
	if (alike == MOST_GAPS_OF_A_REASON)
		gap = (struct gap){gap.reason, overflow, "more of the same kind", .count = 1,
		                   .blind = gap.blind};
	gap.subject = arena_strdup(arena, gap.subject);
	gap.detail = arena_strdup(arena, gap.detail);
	gap.remedy = arena_strdup(arena, gap.remedy);
	vec_push(arena, gaps, gap);
}

const char *gap_remedy(int error)
{
	switch (abs(error)) {
	case EMFILE:
	case ENFILE:
		return "allow hangsnoop more open files: ulimit -n, or LimitNOFILE=";
	case EAGAIN:
		return "let hangsnoop start a thread: raise TasksMax=, ulimit -u or ulimit -v, and have any "
		       "seccomp filter allow clone3 or refuse it with ENOSYS";
	case ENOMEM:
	case ENOBUFS:
		return "allow hangsnoop more memory: ulimit -v, or MemoryMax=";
	case EPROTONOSUPPORT:
		return "load the kernel's socket diagnostics: modprobe -a unix_diag tcp_diag";
	case ENOLCK:
		return "Linux before 4.1 does not show which processes hold a file lock: `lslocks` names the "
		       "one that took it";
	case EPERM:
	case EACCES:
		return "run as root, with CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH";
	default:
		return "run it again; if that does not help, `hangsnoop doctor` tries each source";
	}
}

bool gaps_are_blind(const gap_vec *gaps)
{
	vec_foreach(gap, gaps)
		if (gap->blind)
			return true;
	return false;
}
