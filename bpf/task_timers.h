/* Reads when a process's timers expire. /proc shows neither an alarm nor a POSIX timer's expiry. */
#pragma once

#include "vmlinux.h"

#include <bpf/bpf_core_read.h>

#include "task_record.h"

enum {
	MOST_TIMERS = 8 /* of one process */
};

/* User space resets the count before each look. */
struct timer_record timers[MOST_TIMER_RECORDS];
__u32 timer_count;

/* When the timer expires, on CLOCK_MONOTONIC; 0 if it is not armed. */
static __always_inline __s64 expiry(struct hrtimer *timer)
{
	struct hrtimer___7_1 *newer = (void *)timer;
	bool queued = bpf_core_field_exists(timer->state) ? BPF_CORE_READ(timer, state)
	                                                  : BPF_CORE_READ(newer, is_queued);

	return queued ? BPF_CORE_READ(timer, _softexpires) - BPF_CORE_READ(timer, base, offset) : 0;
}

static __always_inline void read_timers(struct signal_struct *signal, struct task_record *record)
{
	/* A list_head or, from 6.12, an hlist_head. In both the first word leads to the first entry. */
	struct signal_struct___6_12 *newer = (void *)signal;
	void *head = bpf_core_field_exists(signal->posix_timers.next) ? (void *)&signal->posix_timers
	                                                              : (void *)&newer->posix_timers;
	__u32 link_offset = bpf_core_field_exists(signal->posix_timers.next)
	                            ? bpf_core_field_offset(struct k_itimer, list)
	                            : bpf_core_field_offset(struct k_itimer___6_12, list);
	void *link = head;

	record->alarm_at = expiry(&signal->real_timer);
	record->alarm_interval = BPF_CORE_READ(signal, it_real_incr);
	for (int i = 0; i <= MOST_TIMERS; i++) {
		struct timer_record found;
		struct k_itimer *timer;
		int clock;

		if (bpf_probe_read_kernel(&link, sizeof(link), link) || !link || link == head)
			return;
		if (i == MOST_TIMERS || timer_count >= MOST_TIMER_RECORDS)
			break;
		timer = link - link_offset;
		/* Skip CPU-time clocks (negative ids, 2 and 3): they stand still in a blocked process. */
		clock = BPF_CORE_READ(timer, it_clock);
		if (clock < 0 || clock == 2 || clock == 3)
			continue;
		found = (struct timer_record){record->pid, BPF_CORE_READ(timer, it_id),
		                              expiry(&timer->it.real.timer),
		                              BPF_CORE_READ(timer, it_interval)};
		if (found.at || found.interval)
			timers[timer_count++ % MOST_TIMER_RECORDS] = found;
	}
	record->has_unread_timers = true;
}
