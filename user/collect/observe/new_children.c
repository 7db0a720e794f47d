#include "collect/observe/new_children.h"

#include "base/clock.h"
#include "base/text.h"
#include "target/live/proc_text.h"

enum {
	MOST_CHILDREN = 64
};

struct child_runs *child_runs_of(struct arena *arena, struct activity *activity, const char *program)
{
	vec_foreach(runs, &activity->children)
		if (text_is(runs->program, program))
			return runs;
	return vec_push(arena, &activity->children,
	                (struct child_runs){.program = arena_strdup(arena, program)});
}

/* Returns false if the child has yet to call exec, and so has its parent's name. */
static bool count_child(struct observation *observation, struct process_reader *reader,
                        struct subject *subject, int pid)
{
	struct target child = {reader->target.backend, pid, .tid = pid};
	struct child_runs *runs;
	struct proc_stat stat;
	const nsec_t *first;
	char *text;

	if (target_read_file(&child, "stat", &reader->arena, &text, NULL) < 0 ||
	    proc_parse_stat(text, &stat) < 0 || stat.flags & TASK_FLAG_FORKED)
		return false;
	if (subject->activity.children.count >= MOST_CHILDREN)
		return true;
	runs = child_runs_of(&subject->process->image_arena, &subject->activity, stat.comm);
	first = table_get_string(&subject->first_runs, stat.comm);
	if (first)
		runs->span = clock_now() - *first;
	else
		table_set_string(&observation->arena, &subject->first_runs, stat.comm,
		                 arena_copy(&observation->arena, &(nsec_t){clock_now()}, sizeof(nsec_t)));
	runs->count++;
	return true;
}

void new_children_look(struct observation *observation, struct process_reader *reader,
                       struct subject *subject)
{
	const char *name = arena_printf(&reader->arena, "task/%d/children", subject->thread->tid);
	bool is_first = subject->activity.looks == 1;
	char *next;

	if (target_read_file(&reader->target, name, &reader->arena, &next, NULL) < 0)
		return;
	for (int i = 0, pid; i < MOST_CHILDREN && (pid = (int)strtol(next, &next, 10)) > 0; i++)
		if (!table_get_number(&subject->known_children, pid) &&
		    (is_first || count_child(observation, reader, subject, pid)))
			table_set_number(&observation->arena, &subject->known_children, pid, subject);
}
