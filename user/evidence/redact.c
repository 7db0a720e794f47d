#include "evidence/evidence.h"

void evidence_redact(struct snapshot *snapshot)
{
	snapshot->origin.host = "redacted";
	vec_foreach(process, &snapshot->processes)
		process->identity.command = NULL;
}
