#include "model/coverage.h"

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

void gap_add(struct arena *arena, gap_vec *gaps, struct gap gap)
{
	static const char overflow[] = "others";
	size_t alike = 0;

	vec_foreach(known, gaps) {
		if (known->reason != gap.reason)
			continue;
		if (text_is(known->subject, gap.subject))
			return;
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

bool gaps_are_blind(const gap_vec *gaps)
{
	vec_foreach(gap, gaps)
		if (gap->blind)
			return true;
	return false;
}
