#include "probe/loader.h"

#include <bpf/libbpf.h>
#include <sys/stat.h>

#include "base/log.h"

#define HOST_PID_NAMESPACE 0xeffffffcU /* PROC_PID_INIT_INO */

static uint32_t own_level;

static int print_libbpf(enum libbpf_print_level level, const char *format, va_list arguments)
{
	return level != LIBBPF_DEBUG && log_debugging() ? vfprintf(stderr, format, arguments) : 0;
}

static uint32_t own_inode(void)
{
	struct stat status;

	return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : HOST_PID_NAMESPACE;
}

struct pid_namespace_id loader_prepare(void)
{
	libbpf_set_print(print_libbpf);
	return (struct pid_namespace_id){own_level, own_inode()};
}

void loader_set_pidns_level(uint32_t level)
{
	own_level = level;
}

bool loader_in_host_pid_namespace(void)
{
	return own_inode() == HOST_PID_NAMESPACE;
}

const char *loader_remedy(int error)
{
	if (abs(error) == EPERM || abs(error) == EACCES)
		return "run as root, or with CAP_BPF, CAP_PERFMON and CAP_SYS_ADMIN, outside any seccomp "
		       "filter or "
		       "kernel lockdown that forbids BPF";
	return "use Linux 5.10 or later, built with CONFIG_BPF_SYSCALL, CONFIG_DEBUG_INFO_BTF and "
	       "CONFIG_UPROBE_EVENTS; HANGSNOOP_DEBUG=1 shows the loader's log";
}
