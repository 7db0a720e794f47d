/*
 * The static entry point of a bundle: DIR/NAME runs DIR/lib/program on the libraries beside it.
 * The loader takes them as an argument, so no variable leaks into the commands that we start, and
 * it is installed as DIR/lib/NAME, because a process is named after the file
 * that was executed. */
#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

/* As the program itself exits when it cannot work. `run` keeps the low statuses for its command. */
static int failure_status = 3;

static int fail(const char *what)
{
	fprintf(stderr, "%s: %s: %s\n", program_invocation_short_name, what, strerror(errno));
	return failure_status;
}

int main(int argc, char **argv)
{
	char *folder = realpath("/proc/self/exe", NULL);
	bool has_proc = folder != NULL;
	char *name, *loader, *program, *libraries, **words;

	if (argc > 1 && strcmp(argv[1], "run") == 0)
		failure_status = 125;
	/* `run` must keep its deadline without /proc, and the other commands say what is missing. */
	if (!has_proc)
		folder = realpath((const char *)getauxval(AT_EXECFN),
		                  NULL); // NOLINT(performance-no-int-to-ptr)
	if (!folder)
		return fail("cannot find its own folder; mount /proc");
	name = strrchr(folder, '/');
	*name++ = '\0';
	if (asprintf(&loader, "%s/lib/%s", folder, name) < 0 || asprintf(&libraries, "%s/lib", folder) < 0 ||
	    asprintf(&program, "%s/lib/program", folder) < 0)
		return fail("cannot start");

	/* $ORIGIN, since the loader would split a folder's name at a colon. But it needs /proc for that. */
	char *const prefix[] = {name,
	                        "--inhibit-cache",
	                        "--library-path",
	                        has_proc ? "$ORIGIN" : libraries,
	                        "--argv0",
	                        name,
	                        program};
	size_t count = sizeof(prefix) / sizeof(*prefix);

	words = calloc(count + argc + 1, sizeof(*words));
	if (!words)
		return fail("cannot start");
	memcpy(words, prefix, sizeof(prefix));
	for (int i = 1; i < argc; i++)
		words[count++] = argv[i];
	execv(loader, words);
	return fail(loader);
}
