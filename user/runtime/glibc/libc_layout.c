#include "runtime/glibc/libc_layout.h"

#include "runtime/glibc/libc_search.h"

#define FIRST_VERSION_WITH_BOOL "2.34"

static int explain_open_failure(struct libc_layout *layout, int error)
{
	if (error == -EPROTONOSUPPORT)
		libc_search_explain(layout, "it is a 32-bit library, and only 64-bit code is understood");
	else if (error == -EOPNOTSUPP)
		libc_search_explain(
			layout, "it is for another processor, and only x86-64 and arm64 code is understood");
	else if (error == -ENOEXEC)
		libc_search_explain(layout, "it is not an ELF file, or is damaged or cut short");
	else
		libc_search_explain(layout, "it cannot be read: %s", strerror(-error));
	return error;
}

/* Checks two symbols for each family, since shims that imitate glibc define the well-known ones. */
static enum libc_family family_of(const struct elf_file *file)
{
	if (elf_file_export(file, "gnu_get_libc_version") && elf_file_export(file, "_IO_list_lock"))
		return LIBC_GLIBC;
	if (elf_file_export(file, "__libc_start_main") && elf_file_export(file, "__freadahead"))
		return LIBC_MUSL;
	return LIBC_OTHER;
}

static int read_version(struct libc_search *search)
{
	const struct code_function *getter = libc_code_export(search->code, "gnu_get_libc_version");
	char text[sizeof(search->layout->version)] = "";

	for (size_t i = 0; getter && i < getter->steps.count; i++) {
		const struct code_step *step = &getter->steps.items[i];

		if (step->effect == CODE_POINT &&
		    elf_file_read_some(search->file, step->target, text, sizeof(text) - 1) > 0)
			break;
	}
	/* Only digits and dots are kept: a vendor may add a suffix, and the text gets printed. */
	if (strncmp(text, "2.", 2) != 0)
		return libc_search_fail(search->layout, "gnu_get_libc_version returns no version");
	memcpy(search->layout->version, text, strspn(text, "0123456789."));
	search->layout->three_state = strverscmp(search->layout->version, FIRST_VERSION_WITH_BOOL) < 0;
	return 0;
}

static int search_glibc(struct libc_search *search)
{
	int r = read_version(search);

	if (r < 0)
		return r;
	search->trim = libc_code_export(search->code, "malloc_trim");
	if (!search->trim)
		return libc_search_fail(search->layout, "the code of malloc_trim cannot be read");
	r = libc_init_find_flag(search);
	if (r < 0)
		return r;
	r = libc_fork_find(search);
	if (r < 0)
		return r;
	return libc_init_find_site(search);
}

/* After a failed search, probe nothing in this build, and keep the flag only if fork's code
 * has confirmed it. */
static void forget_unconfirmed(struct libc_layout *layout)
{
	layout->init_done = layout->lock_parent = layout->unlock_parent = layout->unlock_child =
		(struct code_site){0};
	if (!layout->list_lock) {
		layout->flag = 0;
		layout->flag_size = 0;
	}
}

int libc_layout_locate(int fd, struct libc_layout *ret)
{
	cleanup(arena_free) struct arena arena = {0};
	cleanup(elf_file_closep) struct elf_file *file = NULL;
	cleanup(libc_code_closep) struct libc_code *code = NULL;
	int r;

	*ret = (struct libc_layout){0};
	r = elf_file_open(fd, &file);
	if (r < 0)
		return explain_open_failure(ret, r);
	ret->family = family_of(file);
	if (elf_file_address_of(file, 0, &ret->load_address) < 0)
		return libc_search_fail(ret, "none of its segments starts at the beginning of the file");
	if (ret->family == LIBC_MUSL)
		return libc_search_fail(ret, "it is musl, whose own locks are not understood");
	if (ret->family != LIBC_GLIBC)
		return libc_search_fail(ret, "it is not a shared glibc");
	if (libc_code_open(file, &arena, &code) < 0)
		return libc_search_fail(ret, "its index of functions (.eh_frame_hdr) is missing or damaged");
	r = search_glibc(&(struct libc_search){.file = file, .code = code, .layout = ret});
	if (r < 0)
		forget_unconfirmed(ret);
	return r;
}
