/* Writes a reporter's files without getting stuck on them. Their filesystem may be the very one that hangs,
 * and the other outputs must then still report that. */
#pragma once

#include "model/verdict.h"

/* One for each file or folder. */
struct file_writer {
	int key;         /* an `enum guard_key` */
	uint64_t device; /* of its filesystem; 0 if unknown */
	bool is_guarded; /* a write that sleeps for seconds is left to finish on a thread of its own */
	bool is_stalled; /* the last scan found that filesystem stalled */
};

typedef int (*file_work)(const string_vec *texts);

struct file_writer file_writer_for(int key, const char *folder, bool is_guarded);
void file_writer_note_verdict(struct file_writer *writer, const struct verdict *verdict);
/* Runs the work on a copy of the texts. Fails with -ETIMEDOUT if the filesystem is stalled, if the work gets
 * stuck, or while earlier work still is. */
int file_writer_run(const struct file_writer *writer, file_work work, const string_vec *texts);
#define file_writer_call(writer, work, ...)                                                \
	({                                                                                 \
		const char *texts[] = {__VA_ARGS__};                                       \
		file_writer_run(writer, work, &(string_vec){texts, ARRAY_SIZE(texts), 0}); \
	})
