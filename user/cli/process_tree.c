#include "cli/process_tree.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "base/clock.h"
#include "target/live/proc_text.h"
#include "target/live/procfs.h"

#define GRACE (2 * SECOND)
#define STEP (10 * MSEC)
enum {
	PID_LIMIT = 1 << 22, /* the kernel's */
	NEARBY_PIDS = 1 << 15,
	MOST_PASSES = 8
};

/* The processes that the last search found, as a bit for each pid. */
static struct {
	uint64_t bits[PID_LIMIT / 64];
	int count;
} found;

static bool was_found(int pid)
{
	return pid > 0 && pid < PID_LIMIT && found.bits[pid / 64] >> pid % 64 & 1;
}

/* The first pid above `pid` that was found, or 0. */
static int next_found(int pid)
{
	while (++pid < PID_LIMIT && !was_found(pid))
		pid |= found.bits[pid / 64] ? 0 : 63;
	return pid < PID_LIMIT ? pid : 0;
}

static void add_found(const struct process_tree *tree, int pid)
{
	for (int i = 0; i < tree->stranger_count; i++)
		if (tree->strangers[i] == pid)
			return;
	found.count += !was_found(pid);
	found.bits[pid / 64] |= (uint64_t)1 << pid % 64;
}

/* Reads `status`, since `stat` blocks while the process is stuck in exec. */
static int parent_of(int pid)
{
	char text[512];
	cleanup(closep) int fd = -1;
	ssize_t size;

	snprintf(text, sizeof(text), "/proc/%d/status", pid);
	fd = open(text, O_RDONLY | O_CLOEXEC);
	size = read(fd, text, sizeof(text) - 1);
	text[MAX(size, 0)] = '\0';
	return (int)proc_number(text, "PPid:", 10);
}

static void search_procfs(const struct process_tree *tree)
{
	cleanup(closep) int proc = open("/proc", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	_Alignas(struct dirent64) char entries[8192];
	int own_pid = getpid();
	ssize_t size;

	while ((size = getdents64(proc, entries, sizeof(entries))) > 0)
		for (char *at = entries; at < entries + size; at += ((struct dirent64 *)at)->d_reclen) {
			int pid = (int)strtol(((struct dirent64 *)at)->d_name, NULL, 10);
			int parent = pid > 0 && pid < PID_LIMIT && !was_found(pid) ? parent_of(pid) : 0;

			if (parent == own_pid || was_found(parent))
				add_found(tree, pid);
		}
}

/* Without /proc, only waitid() says whether a pid is our child. Their own children become ours as they die.
 */
static void search_children(const struct process_tree *tree, int first, int count)
{
	for (int pid = first; pid < MIN(first + count, PID_LIMIT); pid++)
		if (waitid(P_PID, pid, &(siginfo_t){}, WEXITED | WNOHANG | WNOWAIT) == 0)
			add_found(tree, pid);
}

static void search(const struct process_tree *tree)
{
	memset(&found, 0, sizeof(found));
	if (tree->command)
		add_found(tree, tree->command);
	/* A child is listed before its parent once pids have wrapped around, and then takes another pass. */
	for (int pass = 0, known = -1; tree->has_procfs && pass < MOST_PASSES && known < found.count;
	     pass++) {
		known = found.count;
		search_procfs(tree);
	}
}

/* For when we know that we have children. /proc may be absent, or hide those that have changed their user. */
static void search_hard(const struct process_tree *tree)
{
	search(tree);
	if (!tree->has_procfs)
		search_children(tree, getpid(), NEARBY_PIDS);
	if (!found.count && !(tree->has_procfs && tree->stranger_count))
		search_children(tree, 1, PID_LIMIT);
}

void process_tree_open(struct process_tree *tree)
{
	struct process_tree empty = {.has_procfs = !procfs_gap()};

	*tree = empty;
	/* If SIGCHLD were ignored, the command's status would be lost. */
	signal(SIGCHLD, SIG_DFL);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	if (!process_tree_reap(tree))
		return;
	search(&empty);
	for (int pid = 0; tree->stranger_count < MOST_STRANGERS && (pid = next_found(pid));)
		if (parent_of(pid) == getpid())
			tree->strangers[tree->stranger_count++] = pid;
}

bool process_tree_reap(struct process_tree *tree)
{
	int status, pid;

	while ((pid = waitpid(-1, &status, WNOHANG)) > 0) {
		if (pid == tree->command) {
			tree->command = 0;
			tree->status = status;
		}
		for (int i = 0; i < tree->stranger_count; i++)
			if (tree->strangers[i] == pid)
				tree->strangers[i] = tree->strangers[--tree->stranger_count];
	}
	return pid == 0;
}

/* Also sends SIGCONT, since a stopped process acts on no signal but SIGKILL until it is continued. */
static void signal_and_continue(int pid, int signal)
{
	if (kill(pid, signal) == 0)
		kill(pid, SIGCONT);
}

void process_tree_signal_group(const struct process_tree *tree, int signal)
{
	search(tree);
	for (int pid = 0; (pid = next_found(pid));)
		if (pid == tree->command || getpgid(pid) == getpgrp())
			signal_and_continue(pid, signal);
}

/* Returns whether any process was left. The signal 0 only asks that. */
static bool signal_all(struct process_tree *tree, int signal)
{
	if (!process_tree_reap(tree))
		return false;
	if (!signal && !tree->stranger_count)
		return true;
	search_hard(tree);
	for (int pid = 0; signal && (pid = next_found(pid));)
		signal_and_continue(pid, signal);
	return found.count;
}

static bool signal_until_gone(struct process_tree *tree, int signal, nsec_t patience)
{
	for (nsec_t until = clock_now() + patience; signal_all(tree, signal); clock_sleep(STEP))
		if (clock_now() > until)
			return false;
	return true;
}

bool process_tree_end(struct process_tree *tree)
{
	/* Without /proc each generation takes a search of its own, which can be slow. */
	return !signal_all(tree, SIGTERM) || signal_until_gone(tree, 0, GRACE) ||
	       signal_until_gone(tree, SIGKILL, tree->has_procfs ? GRACE : 5 * GRACE);
}

int process_tree_status(const struct process_tree *tree)
{
	return tree->command             ? 128 + SIGKILL
	       : WIFEXITED(tree->status) ? WEXITSTATUS(tree->status)
	                                 : 128 + WTERMSIG(tree->status);
}
