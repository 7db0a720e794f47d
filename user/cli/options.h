/* The command line, parsed and checked. */
#pragma once

#include "model/settings.h"
#include "output/reporter.h"

enum command {
	COMMAND_WHY,
	COMMAND_CHECK,
	COMMAND_RUN,
	COMMAND_WATCH,
	COMMAND_AUDIT,
	COMMAND_REPORT,
	COMMAND_DOCTOR,
	COMMANDS
};

struct options {
	struct arena arena;
	enum command verb;
	struct settings settings;
	struct report_settings report;
	nsec_t duration; /* 0: until a signal */
	nsec_t deadline; /* how long the command of `run` may take; 0: without limit */
	bool preserve_status;
	bool redact;
	bool has_min_age;
	bool why; /* `report` is to print the answers, whichever command saved the evidence */
	const char *root;
	const char *core_file;
	const char *report_file;
	const char *evidence_file;
	char **command; /* or NULL */
};

/* Exits by itself after --help, --version or wrong usage. */
void options_parse(int argc, char **argv, struct options *options);

/* Each returns the exit status. */
int check_run(const struct options *options); /* and `why` */
int run_run(const struct options *options);
int watch_run(const struct options *options);
int audit_run(const struct options *options);
int report_run(const struct options *options);
int doctor_run(const struct options *options);
