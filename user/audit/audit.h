/* The two halves of `audit`. Each adds its findings, gaps and counts to the report's verdict. */
#pragma once

#include "audit/rules/findings.h"
#include "model/settings.h"

/* `root` has no final slash, so it is "" for the host. With `scope`, only what involves those
 * units is kept. */
void audit_units(struct audit_report *report, const char *root, const string_vec *scope, nsec_t deadline);
void audit_processes(struct audit_report *report, const struct settings *settings, nsec_t deadline);

/* Leaves a gap if so. */
bool audit_is_out_of_time(struct verdict *verdict, nsec_t deadline);
