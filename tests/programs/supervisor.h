/* Runs a program with each of its system calls put before a judge. Unlike ptrace, seccomp leaves the program
 * able to run LeakSanitizer. Include it first. */
#pragma once

#include "program.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

/* Returns an errno for the call to fail with, 0 to let it run, or the negated descriptor that it is to give.
 */
static int judge(const struct seccomp_notif *call);

static volatile int listener = -1;

/* The text that an argument points to. */
static inline const char *text_argument(const struct seccomp_notif *call, int index)
{
	static char text[256];
	char path[32];
	int memory;
	ssize_t size;

	snprintf(path, sizeof(path), "/proc/%u/mem", call->pid);
	memory = open(path, O_RDONLY);
	size = pread(memory, text, sizeof(text) - 1, (off_t)call->data.args[index]);
	text[size > 0 ? size : 0] = '\0';
	close(memory);
	return text;
}

static void answer(const struct seccomp_notif *call, int verdict)
{
	struct seccomp_notif_resp response = {.id = call->id, .error = verdict > 0 ? -verdict : 0};

	response.flags = verdict ? 0 : SECCOMP_USER_NOTIF_FLAG_CONTINUE;
	if (verdict < 0) {
		response.val = ioctl(listener, SECCOMP_IOCTL_NOTIF_ADDFD,
		                     &(struct seccomp_notif_addfd){.id = call->id, .srcfd = -verdict});
		close(-verdict);
	}
	ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &response);
}

/* This thread is older than the filter, and so is free of it. */
static void *serve(void *unused)
{
	while (listener < 0)
		usleep(100);
	for (;;) {
		struct seccomp_notif call = {};

		if (!ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call))
			answer(&call, (int)call.pid == getpid() ? 0 : judge(&call));
	}
	return unused;
}

/* Judges the calls with numbers from `first` to `last`. Returns the program's status as a shell gives it. */
static int supervise(char **argv, unsigned first, unsigned last)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JGE | BPF_K, first, 0, 2),
		BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, last, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	int status;

	start_thread(serve, NULL);
	listener = (int)syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
	                        &(struct sock_fprog){sizeof(rules) / sizeof(*rules), rules});
	must(listener >= 0);
	if (in_new_child()) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		must(!execvp(argv[0], argv));
	}
	must(wait(&status) > 0);
	return WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
}
