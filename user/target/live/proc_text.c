#include "target/live/proc_text.h"

#include <sys/sysmacros.h>

#include "base/text.h"

enum {
	LONGEST_LOCK_LINE = 256,
	CONTAINER_ID_LENGTH = 64,
	POD_UID_LENGTH = 36,
	STATIC_POD_UID_LENGTH = 32
};

const char *proc_field(const char *text, const char *key)
{
	for (const char *line = text; line; line = strchr(line, '\n')) {
		const char *value;

		line += *line == '\n';
		value = text_after(line, key);
		if (value)
			return value + strspn(value, " \t");
	}
	return NULL;
}

uint64_t proc_number(const char *text, const char *key, int base)
{
	return strtoull(proc_field(text, key) ?: "", NULL, base);
}

int proc_parse_stat(const char *text, struct proc_stat *ret)
{
	enum {
		PARENT = 4,
		TERMINAL = 7,
		FLAGS = 9,
		START = 22,
		STACK_START = 28,
		EXIT_CODE = 52
	};
	const char *name = strchr(text, '('), *name_end = strrchr(text, ')');
	uint64_t fields[EXIT_CODE + 1];
	char *next;

	if (!name || !name_end || name_end < name || name_end[1] != ' ' || !name_end[2])
		return -EBADMSG;
	next = (char *)name_end + 3;
	for (int i = PARENT; i <= EXIT_CODE; i++) {
		const char *field = next;

		fields[i] = strtoull(field, &next, 10);
		if (next == field && i <= STACK_START)
			return -EBADMSG;
	}
	*ret = (struct proc_stat){.state = name_end[2],
	                          .parent = (int)fields[PARENT],
	                          .terminal = fields[TERMINAL],
	                          .flags = fields[FLAGS],
	                          .start_ticks = fields[START],
	                          .stack_start = fields[STACK_START],
	                          .exit_code = (int)fields[EXIT_CODE]};
	memcpy(ret->comm, name + 1, MIN((size_t)(name_end - name - 1), sizeof(ret->comm) - 1));
	return 0;
}

nsec_t proc_stat_start(const struct proc_stat *stat)
{
	return (nsec_t)(stat->start_ticks * (SECOND / sysconf(_SC_CLK_TCK)));
}

/* Returns the innermost id of an NSpid or NStgid line, and sets *depth to how many ids come before it.
 * Kernels before 4.1 have no such line, and then `outer` is returned. */
static int innermost_id(const char *ids, int outer, uint8_t *depth)
{
	int id = outer;

	*depth = 0;
	for (char *end; ids; ids = end + 1, ++*depth) {
		id = (int)strtol(ids, &end, 10);
		if (*end != '\t')
			break;
	}
	return id;
}

void proc_parse_status(const char *text, struct task_record *record)
{
	record->ns_pid = innermost_id(proc_field(text, "NStgid:"), record->pid, &record->namespace_depth);
	record->ns_tid = innermost_id(proc_field(text, "NSpid:"), record->tid, &record->namespace_depth);
	record->tracer = (int)proc_number(text, "TracerPid:", 10);
	record->table_size = proc_number(text, "FDSize:", 10);
	record->switches = proc_number(text, "voluntary_ctxt_switches:", 10) +
	                   proc_number(text, "nonvoluntary_ctxt_switches:", 10);
}

void proc_parse_syscall(const char *text, const struct arch *arch, struct task_record *record)
{
	enum {
		ARGUMENTS = 6,
		SP = ARGUMENTS,
		IP
	};
	uint64_t values[IP + 1] = {};
	const struct syscall_abi *abi;
	size_t first;
	char *next;

	if (text_after(text, "running")) {
		record->state = TASK_IS_RUNNING;
		return;
	}
	record->syscall = (int)strtol(text, &next, 10);
	first = record->syscall < 0 ? SP : 0;
	for (size_t i = first; i < ARRAY_SIZE(values); i++)
		values[i] = strtoull(next, &next, 16);
	/* A 32-bit call is made from the vDSO, just under 4 GB, where no 64-bit program has
	 * code and stack. */
	record->is_32_bit = values[SP] <= UINT32_MAX && values[IP] <= UINT32_MAX && values[IP];
	abi = record->is_32_bit ? arch->compat_syscalls : arch->syscalls;
	for (size_t i = first; i < ARRAY_SIZE(values); i++) {
		int slot = i == SP   ? arch->stack_pointer
		           : i == IP ? arch->instruction_pointer
		                     : abi->argument_registers[i];

		record->registers[slot] = values[i];
		record->registers_known |= 1ULL << slot;
	}
}

/* "1: POSIX  ADVISORY  WRITE 700 08:01:4242 0 EOF" */
bool proc_parse_lock(const char *text, struct file_lock *lock)
{
	char line[LONGEST_LOCK_LINE] = "", class[16], mode[16], start[24], last[24], taker[16];

	/* Copy the line first: sscanf() calls strlen() on all of its input, and a file can have a lock line
	 * for each of its bytes. */
	memcpy(line, text, MIN(strcspn(text, "\n"), sizeof(line) - 1));
	if (sscanf(line, "%*s %15s %*s %15s %15s %*s %23s %23s", class, mode, taker, start, last) != 5 ||
	    !text_in(class, "FLOCK", "POSIX", "OFDLCK"))
		return false;
	*lock = (struct file_lock){.whole_file = text_is(class, "FLOCK"),
	                           .per_process = text_is(class, "POSIX"),
	                           .exclusive = text_is(mode, "WRITE"),
	                           .start = strtoull(start, NULL, 10),
	                           .last = text_is(last, "EOF") ? UINT64_MAX : strtoull(last, NULL, 10),
	                           .taker = MAX((int)strtol(taker, NULL, 10), 0)};
	return true;
}

const char *proc_parse_timer(const char *text, struct timer_signal *ret)
{
	const char *entry = proc_field(text, "ID:");

	if (!entry)
		return NULL;
	*ret = (struct timer_signal){(int)strtol(entry, NULL, 10),
	                             MIN(proc_number(entry, "signal:", 10), 64)};
	if (text_after(proc_field(entry, "notify:"), "none"))
		ret->signal = 0;
	return entry;
}

static bool take_number(char **cursor, int base, char separator, uint64_t *ret)
{
	char *start = *cursor;

	*ret = strtoull(start, cursor, base);
	if (*cursor == start || (**cursor && **cursor != separator))
		return false;
	*cursor += **cursor == separator;
	return true;
}

static bool parse_mapping(char *line, struct mapping *mapping)
{
	uint64_t major, minor;

	if (!take_number(&line, 16, '-', &mapping->start) || !take_number(&line, 16, ' ', &mapping->end) ||
	    strnlen(line, 5) < 5)
		return false;
	mapping->writable = line[1] == 'w';
	mapping->executable = line[2] == 'x';
	mapping->shared = line[3] == 's';
	line += 5;
	if (!take_number(&line, 16, ' ', &mapping->offset) || !take_number(&line, 16, ':', &major) ||
	    !take_number(&line, 16, ' ', &minor) || !take_number(&line, 10, ' ', &mapping->inode))
		return false;
	mapping->device = makedev(major, minor);
	line += strspn(line, " ");
	mapping->path = line;
	mapping->deleted = path_cut_deleted(line);
	return mapping->start < mapping->end;
}

mapping_vec proc_parse_maps(struct arena *arena, char *text)
{
	mapping_vec mappings = {};
	uint64_t reached = 0;

	for (char *line; (line = strsep(&text, "\n"));) {
		struct mapping mapping;

		/* A map that changes between two reads of the file can repeat a range. */
		if (parse_mapping(line, &mapping) && mapping.start >= reached)
			reached = vec_push(arena, &mappings, mapping)->end;
	}
	return mappings;
}

/* docker-ID.scope, cri-containerd-ID.scope, libpod-ID.scope, crio-ID, or just ID. */
static const char *container_id_in(struct arena *arena, const char *folder)
{
	const char *dash = strrchr(folder, '-'), *id = dash ? dash + 1 : folder;

	if (strspn(id, "0123456789abcdef") != CONTAINER_ID_LENGTH || strstr(folder, "conmon"))
		return NULL;
	return arena_strndup(arena, id, CONTAINER_ID_LENGTH);
}

/* podUID, or kubepods-burstable-podUID.slice with underscores for the dashes. */
static const char *pod_uid_in(struct arena *arena, const char *folder)
{
	const char *start = text_after(folder, "pod") ?: text_after(strstr(folder, "-pod"), "-pod");
	size_t length = start ? strspn(start, "0123456789abcdef-_") : 0;
	char *uid;

	if (length != POD_UID_LENGTH && length != STATIC_POD_UID_LENGTH)
		return NULL;
	uid = arena_strndup(arena, start, length);
	for (char *underscore; (underscore = strchr(uid, '_'));)
		*underscore = '-';
	return uid;
}

static bool is_unit_with_processes(const char *folder)
{
	return text_ends(folder, ".service") || text_ends(folder, ".scope") || text_ends(folder, ".mount") ||
	       text_ends(folder, ".socket") || text_ends(folder, ".swap");
}

/* Picks the cgroup path of systemd's own hierarchy, else of the unified one, else of any other. A path of "/"
 * is the last choice. */
static char *best_path(char *text)
{
	char *best = NULL;
	int best_rank = -1;

	for (char *line; (line = strsep(&text, "\n"));) {
		const char *controllers;
		int rank;

		strsep(&line, ":");
		controllers = strsep(&line, ":");
		if (!line)
			continue;
		rank = text_is(line, "/")                     ? 0
		       : text_is(controllers, "name=systemd") ? 3
		       : *controllers                         ? 1
		                                              : 2;
		if (rank > best_rank) {
			best = line;
			best_rank = rank;
		}
	}
	return best;
}

struct proc_cgroup proc_parse_cgroup(struct arena *arena, char *text)
{
	char *path = best_path(text);
	struct proc_cgroup cgroup = {.path = arena_strdup(arena, path)};

	for (char *folder; (folder = strsep(&path, "/"));) {
		cgroup.container_id = container_id_in(arena, folder) ?: cgroup.container_id;
		cgroup.pod_uid = pod_uid_in(arena, folder) ?: cgroup.pod_uid;
		if (!is_unit_with_processes(folder))
			continue;
		/* systemd puts an underscore before a name that the kernel might use. */
		folder += *folder == '_';
		if (!cgroup.unit)
			cgroup.unit = arena_strdup(arena, folder);
		else if (!cgroup.user_unit && text_after(cgroup.unit, "user@"))
			cgroup.user_unit = arena_strdup(arena, folder);
	}
	return cgroup;
}
