/* A *finding* is one hang, fault or risk, with its cause and its victims. It is complete in itself:
 * no output needs the snapshot. Strings hold a target's raw
 * bytes, and may be NULL unless said otherwise; each output makes them safe. */
#pragma once

#include "model/chain.h"
#include "model/event.h"
#include "model/finding_kinds.h"

#define AS_ENUMERATOR(id, ...) KIND_##id,
enum finding_kind {
	FINDING_KIND_TABLE(AS_ENUMERATOR) FINDING_KINDS
};
#undef AS_ENUMERATOR

enum finding_topic {
	ABOUT_PROCESSES, /* it is over when one of them exits */
	ABOUT_SYSTEMD    /* it outlives its processes, and cannot be seen while systemd does not answer */
};

/* What is said about time. */
enum finding_timing {
	NO_TIMES, /* nothing waits, so it has no age and no end */
	AGE_ONLY, /* no timeout bears on it */
	AGE_AND_END
};

struct finding_kind_info {
	const char *label;
	enum finding_topic about;
	enum finding_timing timing;
};

enum certainty {
	CERTAINTY_RISK,
	CERTAINTY_SUSPECTED,
	CERTAINTY_PROVEN,
	CERTAINTIES
};
enum ends {
	ENDS_NEVER,
	ENDS_UNKNOWN,
	ENDS_TIMEOUT,
	ENDINGS
};
enum resolution {
	RESOLVED_RECOVERED,
	RESOLVED_EXITED,
	RESOLVED_UNOBSERVABLE,
	RESOLUTIONS
};

struct finding {
	const char *id;          /* never NULL, like the fingerprint, the summary, `unblock` and `fix` */
	const char *fingerprint; /* both are 16 hex digits */
	enum finding_kind kind;
	enum certainty certainty;
	bool accepted;
	const char *summary;
	int_vec pids;
	string_vec units;
	const char *unit; /* the one that suffers most */
	link_vec chain;   /* the cause first, in the order of its waits; then the victims */
	string_vec notes; /* what the verdict assumes, and what else follows from it */
	nsec_t since;
	bool since_is_lower_bound;
	enum ends ends;
	nsec_t ends_at;
	event_vec timeline;
	const char *unblock;        /* a line for a shell, or "" if nothing is blocked */
	const char *unblock_effect; /* what else running it does */
	const char *fix;
};

typedef VEC(struct finding) finding_vec;

extern const struct finding_kind_info finding_kinds[FINDING_KINDS];
extern const char *const finding_kind_names[FINDING_KINDS];
extern const char *const certainty_names[CERTAINTIES];
extern const char *const ends_names[ENDINGS];
extern const char *const resolution_names[RESOLUTIONS];

/* Sets the id from what tells this occurrence from others, and the fingerprint from what names the cause
 * on any host. The kind must be set. */
void finding_identify(struct arena *arena, struct finding *finding, const char *boot_id,
                      const char *occurrence, const char *cause);
/* Whether the text has the form of an id or a fingerprint. */
bool finding_is_digest(const char *text);
struct finding finding_copy(struct arena *arena, const struct finding *finding);
