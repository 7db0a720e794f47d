/* A *printer* lays out text for a terminal: headlines, chains, and rows under a heading. Everything that it
 * prints is made printable first. */
#pragma once

#include "model/verdict.h"
#include "output/format/told.h"

#define BOLD "1"
#define DIM "2"
#define RED "1;31"
#define GREEN "1;32"
#define YELLOW "1;33"

struct text_style {
	bool colour;
	bool timestamps;
	int columns; /* of the terminal; 0 leaves lines whole, for grep and for logs */
};

struct printer {
	struct arena *arena;
	struct text_style style;
	const struct origin *origin;
	string_vec pieces;
	const char *heading; /* for the next row only */
};

/* The width of the terminal behind a descriptor, or 0. */
int terminal_columns(int fd);

/* The colour and the label may be NULL. */
void print_headline(struct printer *printer, nsec_t time, const char *colour, const char *label,
                    const char *text);
void print_row(struct printer *printer, const char *colour, const char *text);
/* A row that is never wrapped, so that it can be copied into any shell. */
void print_command(struct printer *printer, const char *command);
void print_line_end(struct printer *printer);
/* One link a line, with the names in a column, and then an empty line. Beyond `most` links, the middle of the
 * chain is left out. */
void print_chain(struct printer *printer, const link_vec *chain, size_t most);
/* Where a goroutine was started; nothing for any other node. */
void print_creator(struct printer *printer, const struct chain_node *node);
void print_stack(struct printer *printer, const struct stack *stack, bool brief);
/* Says how many of `count` things were not shown, if any. */
void print_rest(struct printer *printer, int64_t count, int64_t shown);
/* The containers of the chain and of `first`, which may be NULL, that the reader has not been told of. */
void print_containers(struct printer *printer, struct told *told, const struct chain_node *first,
                      const link_vec *chain);
/* Leaves out what has been told. Any of the texts may be NULL or empty. */
void print_unblock(struct printer *printer, struct told *told, const char *command, const char *effect);
void print_once(struct printer *printer, struct told *told, const char *text);
const char *printer_finish(const struct printer *printer);
