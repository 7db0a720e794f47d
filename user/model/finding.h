/* A *finding* is one hang, fault or risk, with its cause and its victims. It is self-contained, so output
 * code never needs the snapshot. Its *id* identifies this occurrence, and its *fingerprint* identifies the
 * same cause on any host. Its *site* is narrower than that (analyze/explain/site.h).
 *
 * Strings hold a target's raw bytes, which each output must escape. They may be NULL unless
 * said otherwise. */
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
	ABOUT_PROCESSES, /* the finding ends when one of its processes exits */
	ABOUT_KERNEL,    /* the finding lasts for as long as its cause has any victim */
	ABOUT_SYSTEMD    /* the finding outlives its processes, and is visible only while systemd answers */
};

/* Which times are reported for a kind of finding. */
enum finding_timing {
	NO_TIMES, /* nothing waits, so the finding has no age and no end */
	AGE_ONLY, /* no timeout can end the finding */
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
	const char *fingerprint; /* both are 16 hex digits, like the site */
	const char *site;
	enum finding_kind kind;
	enum certainty certainty;
	bool accepted;
	const char *summary;
	int_vec pids;
	string_vec units;
	const char *unit; /* the unit that is most affected */
	const char *exit; /* how the main process of a failed or looping unit last ended: "exited with status
	                     1" */
	string_vec log;   /* and that unit's last lines in the journal, the oldest first */
	link_vec chain;   /* the cause first, in the order of its waits; then the victims */
	string_vec notes; /* what the verdict assumes, and what else follows from it */
	nsec_t since;
	bool since_is_lower_bound;
	enum ends ends;
	nsec_t ends_at;
	event_vec timeline;
	const char *unblock;        /* a line for a shell, or "" if nothing is blocked */
	const char *unblock_effect; /* the side effects of running `unblock` */
	const char *fix;
};

typedef VEC(struct finding) finding_vec;

extern const struct finding_kind_info finding_kinds[FINDING_KINDS];
extern const char *const finding_kind_names[FINDING_KINDS];
extern const char *const certainty_names[CERTAINTIES];
extern const char *const ends_names[ENDINGS];
extern const char *const resolution_names[RESOLUTIONS];

/* Sets the id from `occurrence`, which distinguishes this occurrence from others, and the fingerprint from
 * `cause`, which must be the same on any host. The kind must already be set. If `site` is, it holds the text
 * that narrows the site down, and is replaced by the digest. */
void finding_identify(struct arena *arena, struct finding *finding, const char *boot_id,
                      const char *occurrence, const char *cause);
/* The site of a finding that has this fingerprint, and nothing to narrow it down but this text. */
const char *finding_make_site(struct arena *arena, const char *fingerprint, const char *text);
/* Whether the text has the form of an id or a fingerprint. */
bool finding_is_digest(const char *text);
struct finding finding_copy(struct arena *arena, const struct finding *finding);
