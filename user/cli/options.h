/* The command line, parsed and checked. */
#pragma once

#include "engine/settings.h"
#include "output/reporter.h"

struct options {
	struct arena arena;
	int (*run)(const struct options *options);
	struct settings settings;
	struct report_settings report;
	nsec_t duration; /* 0: until a signal */
	bool preserve_status;
	bool redact;
	const char *root;
	const char *report_file;
	const char *evidence_file;
	char **command; /* or NULL */
};

/* Exits by itself after --help, --version or wrong usage. */
void options_parse(int argc, char **argv, struct options *options);

/* Each returns the exit status. */
int check_run(const struct options *options);
int watch_run(const struct options *options);
int audit_run(const struct options *options);
int report_run(const struct options *options);
int doctor_run(const struct options *options);
