/* Records as journal entries with fields. packaging/hangsnoop.catalog explains each MESSAGE_ID. */
#pragma once

#include "output/format/record.h"
#include "output/sink/async_writer.h"

#define JOURNAL_INTERVAL (30 * SECOND)
enum {
	JOURNAL_BURST = 50 /* entries of each type in an interval, so that events cannot crowd out findings */
};

struct journal {
	struct async_writer *writer; /* NULL: nothing is sent */
	nsec_t interval_start;
	int sent[RECORD_TYPES];
	int64_t suppressed;
};

void journal_open(struct journal *journal);
void journal_close(struct journal *journal);
/* Whether systemd has connected this descriptor to the journal. */
bool journal_owns_fd(int fd);
bool journal_has_room(const struct journal *journal, enum record_type type);
/* Past the rate limit the record is only counted. A finding gets an alert's priority only with `page`. */
void journal_report(struct journal *journal, const struct record *record, bool page);
/* If the rate limit's interval is over, logs how many entries were suppressed in it, and starts the next. */
void journal_tick(struct journal *journal, const struct origin *origin);
/* The same, without waiting for the interval to end. */
void journal_end_interval(struct journal *journal, const struct origin *origin);
