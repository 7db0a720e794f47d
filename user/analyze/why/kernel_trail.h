/* What the steps for waits inside the kernel share. */
#pragma once

#include "analyze/waits/kernel_wait.h"
#include "analyze/why/step.h"

/* A cause of a `kernel-stall`. */
struct kernel_cause {
	const char *summary;     /* "/srv is frozen" */
	const char *occurrence;  /* the same for all its victims, and for no other cause on this host */
	const char *fingerprint; /* the same on any host */
	const struct resource *resource; /* or NULL */
};

/* Whether the wait has been watched for progress. It asks for that only where it could change the report. */
bool kernel_trail_is_watched(struct inquiry *inquiry, const struct trail *trail);
/* Makes the thread the first to wait for this cause, which has stood still since then, or 0 if that is not
 * known. Does nothing if the trail leads on to another stall, or to a deadlock. */
void kernel_trail_stall(struct inquiry *inquiry, struct trail *trail, struct kernel_cause cause,
                        nsec_t since);
/* Ends the trail at something that is slow, and gets on. */
void kernel_trail_end_at_work(struct inquiry *inquiry, struct trail *trail, enum cause_type type,
                              const char *goal);

/* These return false, and leave the trail alone, if the wait is not explained that way. */
bool kernel_actor_step(struct inquiry *inquiry, struct trail *trail, const struct kernel_wait *wait);
bool resource_step(struct inquiry *inquiry, struct trail *trail, const struct kernel_wait *wait);
/* After a hop to that mount. */
void fuse_step(struct inquiry *inquiry, struct trail *trail, const struct kernel_wait *wait,
               const struct resource *mount);
/* Whether the trail ends at a thread or a resource that makes progress. */
bool kernel_trail_gets_on(const struct trail *trail);
