/* The two halves of `audit`, which looks for hangs that can happen: in unit files and their scripts, and in
 * running processes. Each adds its findings, gaps and counts to the report's verdict. */
#pragma once

#include "audit/rules/findings.h"
#include "model/settings.h"

/* `root` has no final slash, so it is "" for the host. With `scope`, only what involves those
 * units is kept. */
void audit_units(struct audit_report *report, const char *root, const string_vec *scope, nsec_t deadline);
void audit_processes(struct audit_report *report, const struct settings *settings, nsec_t deadline);

/* Whether the deadline has passed. If so, adds a gap. */
bool audit_is_out_of_time(struct verdict *verdict, nsec_t deadline);
