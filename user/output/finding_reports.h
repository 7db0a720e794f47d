/* Reports each finding when it is new or has grown, and once more when it is over. */
#pragma once

#include "output/sink/sinks.h"
#include "output/state/accept.h"

/* Set the first three members, and leave the rest zero. */
struct finding_reports {
	struct sinks *sinks;
	struct tally *tally;
	enum certainty fail_on;
	struct accept_list accepted;
	struct ledger ledger;
};

void finding_reports_free(struct finding_reports *reports);
/* Loads the open findings from the state file. Returns the wall-clock offset that they were reported with. */
nsec_t finding_reports_restore(struct finding_reports *reports, const struct origin *origin);
/* Marks the open findings that the accept list covers now. */
void finding_reports_accept(struct finding_reports *reports);
/* Reports what this verdict changes, and saves the evidence and the state. The source may be NULL. */
void finding_reports_update(struct finding_reports *reports, const struct verdict *verdict,
                            const struct origin *origin, const struct verdict_source *source,
                            struct told *told);
