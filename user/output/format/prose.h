/* The wording that the text, HTML, DOT and journal outputs share. Results may hold raw bytes from a target,
 * so the caller must escape them. */
#pragma once

#include "output/format/record.h"

/* "DEADLOCK (proven)" */
const char *prose_label(struct arena *arena, const struct finding *finding);
/* How long the finding has lasted and what will end it, or "". */
const char *prose_outlook(struct arena *arena, const struct finding *finding, const struct origin *origin);
/* The summary and the outlook. */
const char *prose_verdict(struct arena *arena, const struct finding *finding, const struct origin *origin);
/* "blocked (cause: stopped)" */
const char *prose_answer_label(struct arena *arena, const struct answer *answer);
/* The summary, and how many threads it stands for. */
const char *prose_answer(struct arena *arena, const struct answer *answer);
const char *prose_resolution(struct arena *arena, const struct record *record);
/* The words that follow the name of the link's `from` node: what it waits for. */
const char *prose_wait(struct arena *arena, const struct link *link);
/* The command that unblocks the hang, with its effect in a shell comment. Once made printable, it is
 * one line for a shell. */
const char *prose_unblock(struct arena *arena, const char *command, const char *effect);
/* " (file.c:12)", or "". */
const char *prose_place(struct arena *arena, const char *file, int line);
/* "ptmalloc_init < malloc_trim < main", on one line. */
const char *prose_stack(struct arena *arena, const struct stack *stack);
/* The entries of such a line. A brief stack has fewer, and none for the code that starts a thread. */
string_vec prose_frames(struct arena *arena, const struct stack *stack, bool brief);
/* "+0.000120s", counted from the first event of the timeline. */
const char *prose_event_offset(struct arena *arena, const struct finding *finding, const struct event *event);
const char *prose_probes(struct arena *arena, const string_vec *probes);
const char *prose_gap_label(const struct gap *gap);
const char *prose_gap(struct arena *arena, const struct gap *gap);
const char *prose_tally(struct arena *arena, const struct tally *tally);
/* "18,960" */
const char *prose_number(struct arena *arena, int64_t number);
/* Lines of at most `width` bytes of printable text, broken at spaces where there are any. */
string_vec prose_wrap(struct arena *arena, const char *text, size_t width);
