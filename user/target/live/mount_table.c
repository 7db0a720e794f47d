#include "target/live/mount_table.h"

#include <sys/sysmacros.h>

#include "base/text.h"

char *mount_unescape(char *text)
{
	char *to = text;

	for (const char *from = text; *from; from++) {
		bool is_escape = *from == '\\' && strspn(from + 1, "01234567") >= 3;

		*to++ = is_escape ? (char)((from[1] - '0') << 6 | (from[2] - '0') << 3 | (from[3] - '0'))
		                  : *from;
		from += is_escape ? 3 : 0;
	}
	*to = 0;
	return text;
}

/* "36 35 98:0 /root /point rw master:1 - ext4 /dev/sda rw". The source can be empty. */
static bool parse_line(char *line, struct mount_entry *ret)
{
	char *rest = strstr(line, " - "), *words[5], *type, *source, *minor;

	if (!rest)
		return false;
	*rest = 0;
	rest += strlen(" - ");
	for (size_t i = 0; i < ARRAY_SIZE(words); i++)
		words[i] = strsep(&line, " ");
	type = strsep(&rest, " ");
	source = strsep(&rest, " ");
	minor = words[4] && rest ? strchr(words[2], ':') : NULL;
	if (!minor)
		return false;
	*ret = (struct mount_entry){(int)strtol(words[0], NULL, 10),
	                            makedev(strtoul(words[2], NULL, 10), strtoul(minor + 1, NULL, 10)),
	                            mount_unescape(words[3]),
	                            mount_unescape(words[4]),
	                            mount_unescape(type),
	                            mount_unescape(source),
	                            rest};
	return *ret->point == '/';
}

mount_table mount_table_parse(struct arena *arena, char *text)
{
	struct mount_entry entry;
	mount_table table = {};

	while (text)
		if (parse_line(strsep(&text, "\n"), &entry))
			vec_push(arena, &table, entry);
	return table;
}

const struct mount_entry *mount_of_path(const mount_table *table, const char *path)
{
	const struct mount_entry *best = NULL;

	vec_foreach(entry, table) {
		const char *rest = text_after(path, entry->point);

		if (rest && (!*rest || *rest == '/' || !entry->point[1]) &&
		    (!best || strlen(entry->point) >= strlen(best->point)))
			best = entry;
	}
	return best;
}

const struct mount_entry *mount_of_device(const mount_table *table, uint64_t device)
{
	enum {
		MOST_COMPARED = 16 /* a filesystem can have thousands of bind mounts */
	};
	const struct mount_entry *best = NULL;
	int best_rank = -1, compared = 0;

	vec_foreach(entry, table) {
		const struct mount_entry *top;
		int rank;

		if (entry->device != device || compared++ >= MOST_COMPARED)
			continue;
		top = mount_of_path(table, entry->point);
		rank = 2 * (top && top->device == device) + text_is(entry->root, "/");
		if (rank > best_rank) {
			best = entry;
			best_rank = rank;
		}
	}
	return best;
}

const char *mount_option(struct arena *arena, const struct mount_entry *entry, const char *name)
{
	char *options = arena_strdup(arena, entry->options);

	while (options) {
		const char *value = text_after(text_after(strsep(&options, ","), name), "=");

		if (value)
			return value;
	}
	return NULL;
}
