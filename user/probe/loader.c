#include "probe/loader.h"

#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <limits.h>
#include <pthread.h>

#include "base/file.h"
#include "base/log.h"
#include "model/coverage.h"
#include "probe/kernel_types.h"
#include "target/live/procfs.h"

#define LOCKDOWN_FILE "/sys/kernel/security/lockdown"

enum {
	REMOVER_STACK = 128 * 1024
};

static struct kernel_types types;
static int set_up_result;
static uint32_t own_level;
static pthread_mutex_t removals_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t removal_ended = PTHREAD_COND_INITIALIZER;
static int removals;

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return level != LIBBPF_DEBUG && log_debugging() ? vfprintf(stderr, format, arguments) : 0;
}

/* libbpf would read all of the kernel's BTF again just to look up the iterator's attach target. It postpones
 * that lookup for a program that attaches to another BPF program, so ours poses as one until name_target()
 * fills in the real target just before the load. */
static int defer_target(struct bpf_program *program, unused long cookie)
{
	return bpf_program__set_attach_target(program, INT_MAX, NULL);
}

static int name_target(unused struct bpf_program *program, struct bpf_prog_load_opts *options,
                       unused long cookie)
{
	options->attach_prog_fd = 0;
	options->attach_btf_id = types.task_iterator_id;
	return 0;
}

/* These libbpf settings are global and have no lock, so this must run only once. */
static void set_up(void)
{
	LIBBPF_OPTS(libbpf_prog_handler_opts, handler, .prog_setup_fn = defer_target,
	            .prog_prepare_load_fn = name_target);

	libbpf_set_print(print_libbpf);
	set_up_result =
		libbpf_register_prog_handler("iter/task", BPF_PROG_TYPE_TRACING, BPF_TRACE_ITER, &handler);
	if (set_up_result >= 0)
		set_up_result = kernel_types_read(&types);
}

int loader_prepare(struct bpf_object_open_opts *ret)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, set_up);
	/* libbpf refuses options whose padding is not zero. */
	memset(ret, 0, sizeof(*ret));
	ret->sz = sizeof(*ret);
	ret->btf_custom_path = types.path;
	return set_up_result;
}

int loader_check_globals(const void *bss)
{
	return bss ? 0 : -EOPNOTSUPP;
}

struct pid_namespace_id loader_pid_namespace(void)
{
	return (struct pid_namespace_id){own_level, procfs_pid_namespace()};
}

void loader_set_pidns_level(uint32_t level)
{
	own_level = level;
}

static void count_removals(int change)
{
	pthread_mutex_lock(&removals_lock);
	removals += change;
	pthread_cond_broadcast(&removal_ended);
	pthread_mutex_unlock(&removals_lock);
}

static void *remove_link(void *link)
{
	bpf_link__destroy(link);
	count_removals(-1);
	return NULL;
}

void loader_remove_link(struct bpf_link *link)
{
	pthread_attr_t attributes;
	pthread_t thread;

	count_removals(1);
	pthread_attr_init(&attributes);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	pthread_attr_setstacksize(&attributes, REMOVER_STACK);
	if (pthread_create(&thread, &attributes, remove_link, link))
		remove_link(link);
	pthread_attr_destroy(&attributes);
}

void loader_await_removals(void)
{
	pthread_mutex_lock(&removals_lock);
	while (removals)
		pthread_cond_wait(&removal_ended, &removals_lock);
	pthread_mutex_unlock(&removals_lock);
}

/* At the lockdown level "confidentiality", the verifier pretends that the helpers for reading kernel
 * memory do not exist. */
static bool is_locked_down(void)
{
	cleanup(arena_free) struct arena arena = {};
	char *levels;

	return (file_read(&arena, LOCKDOWN_FILE, 4096, &levels, NULL) == 0 ||
	        file_read(&arena, "/proc/1/root" LOCKDOWN_FILE, 4096, &levels, NULL) == 0) &&
	       strstr(levels, "[confidentiality]");
}

const char *loader_remedy(int error)
{
	if (is_locked_down())
		return "the kernel's lockdown forbids BPF to read its memory: boot with lockdown=integrity";
	if (abs(error) == EMFILE || abs(error) == ENFILE || abs(error) == ENOMEM || abs(error) == EAGAIN)
		return gap_remedy(error);
	if (abs(error) == EPERM || abs(error) == EACCES)
		return "run as root, or with CAP_BPF, CAP_PERFMON and CAP_SYS_ADMIN, outside any seccomp "
		       "filter or kernel lockdown that forbids BPF";
	return "use Linux 5.10 or later, built with CONFIG_BPF_SYSCALL, CONFIG_DEBUG_INFO_BTF and "
	       "CONFIG_UPROBE_EVENTS, outside any seccomp filter or kernel lockdown that forbids BPF; "
	       "HANGSNOOP_DEBUG=1 shows the loader's log";
}
