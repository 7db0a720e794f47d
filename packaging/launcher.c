/*
 * The static entry point of a bundle: DIR/NAME runs DIR/lib/program on the libraries beside it.
 * The loader takes them as an argument, so no variable leaks into the commands that we start, and
 * it is installed as DIR/lib/NAME, because a process is named after the file
 * that was executed. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define EXIT_CANNOT_RUN 3

static int fail(const char *what)
{
	fprintf(stderr, "%s: %s: %s\n", program_invocation_short_name, what, strerror(errno));
	return EXIT_CANNOT_RUN;
}

int main(int argc, char **argv)
{
	char *folder = realpath("/proc/self/exe", NULL);
	char *name, *loader, *program, **words;

	if (!folder)
		return fail(
			"cannot read /proc/self/exe, and so no process; mount this PID namespace's /proc, "
			"or run it under `unshare --mount-proc`");
	name = strrchr(folder, '/');
	*name++ = '\0';
	if (asprintf(&loader, "%s/lib/%s", folder, name) < 0 ||
	    asprintf(&program, "%s/lib/program", folder) < 0)
		return fail("cannot start");

	/* $ORIGIN, since the loader would split a folder's name at a colon. */
	char *const prefix[] = {name,   "--inhibit-cache", "--library-path", "$ORIGIN", "--argv0", name,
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
