/* Most of a thread's notes are vector registers, which can take 11 kB and are of no use here. So the notes
 * are read one at a time, and not whole as libelf would. */
#include "elf/core_notes.h"

#include <elf.h>
#include <limits.h>
#include <signal.h>

#include "base/table.h"

enum {
	MOST_CORE_THREADS = 100000,
	MOST_NOTES = 20 * MOST_CORE_THREADS,
	LARGEST_NOTE = 64 << 20,
	LARGEST_ID = 1 << 22,
	LARGEST_PAGE = 64 << 10
};

/* The kernel's elf_prstatus, elf_prpsinfo and siginfo, which are alike on all 64-bit processors. */
struct thread_note {
	int32_t signal_info[3];
	int16_t signal;
	uint64_t pending, blocked;
	int32_t tid, parent, group, session;
	uint64_t times[8];
	uint64_t registers[];
};

struct process_note {
	char state[4];
	uint64_t flags;
	uint32_t uid, gid;
	int32_t pid, parent, group, session;
	char name[16];
	char arguments[80];
};

struct signal_note {
	int32_t signal, error, code, padding;
	int32_t sender;
};

struct files_note {
	uint64_t count, offset_unit;
	struct {
		uint64_t start, end, offset;
	} entries[]; /* their paths follow */
};

/* Each returns whether the note is sound. The bytes are followed by a NUL. */
typedef bool (*note_reader)(struct core_file *core, const void *bytes, size_t size);

static bool is_id(int number)
{
	return number > 0 && number <= LARGEST_ID;
}

static bool read_thread(struct core_file *core, const void *bytes, size_t size)
{
	const struct core_layout *layout = core->arch->core;
	const struct thread_note *note = bytes;
	struct core_thread *thread;

	if (size < sizeof(*note) + layout->count * sizeof(uint64_t) || !is_id(note->tid))
		return false;
	if (!core->threads.count)
		core->signal = note->signal;
	thread = vec_push(&core->arena, &core->threads, (struct core_thread){.tid = note->tid});
	memcpy(thread->registers, note->registers, layout->count * sizeof(uint64_t));
	if (layout->thread_pointer >= 0)
		thread->thread_pointer = note->registers[layout->thread_pointer];
	return true;
}

static bool read_thread_pointer(struct core_file *core, const void *bytes, size_t size)
{
	if (!core->threads.count || size < sizeof(uint64_t))
		return false;
	core->threads.items[core->threads.count - 1].thread_pointer = *(const uint64_t *)bytes;
	return true;
}

static bool read_process(struct core_file *core, const void *bytes, size_t size)
{
	const struct process_note *note = bytes;

	if (size < sizeof(*note) || !is_id(note->pid))
		return false;
	core->pid = note->pid;
	core->parent = is_id(note->parent) && note->parent != note->pid ? note->parent : 0;
	core->flags = note->flags;
	memcpy(core->name, note->name, sizeof(core->name) - 1);
	memcpy(core->arguments, note->arguments, sizeof(core->arguments) - 1);
	return true;
}

/* gcore writes one for each thread. */
static bool read_signal(struct core_file *core, const void *bytes, size_t size)
{
	const struct signal_note *note = bytes;

	if (size < sizeof(*note))
		return false;
	if (core->threads.count == 1)
		core->signal_is_own = note->code > 0 ? note->signal != SIGQUIT && note->signal != SIGXCPU
		                                     : note->sender == core->pid;
	return true;
}

static bool read_auxiliary_vector(struct core_file *core, const void *bytes, size_t size)
{
	const Elf64_auxv_t *entries = bytes;

	for (const Elf64_auxv_t *entry = entries; entry < entries + size / sizeof(*entry); entry++) {
		uint64_t value = entry->a_un.a_val;

		if (entry->a_type == AT_NULL) {
			core->run_hash = hash_bytes(entries, (entry - entries) * sizeof(*entry));
			return true;
		}
		if (entry->a_type == AT_RANDOM) {
			core->random_bytes = value;
			core->random_place = 2 * (entry - entries);
		}
		if (entry->a_type == AT_ENTRY)
			core->entry_point = value;
		else if (entry->a_type == AT_SYSINFO_EHDR)
			core->vdso = value;
		else if (entry->a_type == AT_PAGESZ && value <= LARGEST_PAGE && powerof2(value))
			core->page_size = MAX(core->page_size, value);
	}
	return false;
}

static bool read_files(struct core_file *core, const void *bytes, size_t size)
{
	const struct files_note *note = bytes;
	const char *path, *end = (const char *)bytes + size;

	if (size < sizeof(*note) || note->count > (size - sizeof(*note)) / sizeof(*note->entries))
		return false;
	path = (const char *)(note->entries + note->count);
	for (size_t i = 0; i < note->count; i++, path += strlen(path) + 1) {
		uint64_t offset;

		if (path >= end || note->entries[i].start >= note->entries[i].end ||
		    __builtin_mul_overflow(note->entries[i].offset, note->offset_unit, &offset))
			return false;
		vec_push(&core->arena, &core->files,
		         (struct core_mapped_file){note->entries[i].start, note->entries[i].end, offset,
		                                   arena_strndup(&core->arena, path, PATH_MAX)});
	}
	return true;
}

static note_reader reader_of(const struct core_file *core, uint32_t type)
{
	switch (type) {
	case NT_PRSTATUS:
		return read_thread;
	case NT_PRPSINFO:
		return read_process;
	case NT_SIGINFO:
		return read_signal;
	case NT_AUXV:
		return read_auxiliary_vector;
	case NT_FILE:
		return core->files.count ? NULL : read_files;
	default:
		return type && type == core->arch->core->thread_pointer_note ? read_thread_pointer : NULL;
	}
}

/* Only the list of files is long. */
static bool read_note(struct core_file *core, const Elf64_Nhdr *header, uint64_t at)
{
	note_reader reader = reader_of(core, header->n_type);
	size_t size = MIN(header->n_descsz, reader == read_files ? LARGEST_NOTE : 1024);
	cleanup(freep) void *bytes = reader ? must(calloc(1, size + 1)) : NULL;

	return !reader ||
	       (pread(core->fd, bytes, size, (off_t)at) == (ssize_t)size && reader(core, bytes, size));
}

void core_notes_read(struct core_file *core, uint64_t offset, uint64_t size)
{
	uint64_t end = offset + size;

	for (int count = 0; offset < end && count < MOST_NOTES && core->threads.count < MOST_CORE_THREADS;
	     count++) {
		Elf64_Nhdr header;
		uint64_t content;

		if (pread(core->fd, &header, sizeof(header), (off_t)offset) != sizeof(header) ||
		    !header.n_namesz)
			break;
		content = offset + sizeof(header) + roundup((uint64_t)header.n_namesz, 4);
		if (content + header.n_descsz > end || !read_note(core, &header, content))
			break;
		offset = content + roundup((uint64_t)header.n_descsz, 4);
	}
	core->may_lack_threads = offset < end;
	if (core->threads.count == MOST_CORE_THREADS)
		core->damage =
			arena_printf(&core->arena, "only its first %d threads are read", MOST_CORE_THREADS);
	else if (offset < end && end <= core->size)
		core->damage = core->damage ?: "its notes have an impossible entry";
	else if (offset >= end && core->threads.count && (!core->pid || !core->files.count))
		core->damage = core->damage ?: "it does not name its process, or the files that were mapped";
	if (!core->pid && core->threads.count)
		core->pid = core->threads.items->tid;
}
