#include "audit/shell/shell_parser.h"
#include "base/text.h"

static struct shell_node *parse_command(struct parser *parser);

static struct shell_node *new_node(struct parser *parser, enum shell_node_type type)
{
	struct shell_node *node = arena_new(parser->arena, struct shell_node);

	node->type = type;
	node->line = parser_line(parser);
	return node;
}

static void add_child(struct parser *parser, struct shell_node *node, struct shell_node *child)
{
	vec_push(parser->arena, &node->children, child);
}

static bool at_keyword(struct parser *parser, const char *keyword)
{
	const char *rest;

	parser_skip_blanks(parser);
	rest = text_after(parser->at, keyword);
	return rest && (strchr(" \t\n;&|<>()", *rest) || text_after(rest, "\\\n"));
}

static bool accept_keyword(struct parser *parser, const char *keyword)
{
	return at_keyword(parser, keyword) && parser_accept(parser, keyword);
}

static void expect_keyword(struct parser *parser, const char *keyword)
{
	parser_skip_lines(parser);
	if (!accept_keyword(parser, keyword))
		parser_fail(parser, arena_printf(parser->arena, "`%s` is expected", keyword));
}

static bool at_list_end(struct parser *parser)
{
	static const char *const closers[] = {"then", "elif", "else", "fi", "do", "done", "esac", "}"};

	for (size_t i = 0; i < ARRAY_SIZE(closers); i++)
		if (at_keyword(parser, closers[i]))
			return true;
	return !*parser->at || *parser->at == ')' || text_after(parser->at, ";;") ||
	       text_after(parser->at, ";&");
}

static void expect_here_document(struct parser *parser, struct shell_node *node,
                                 const struct shell_word *word, bool strip_tabs)
{
	struct here_document document = {.strip_tabs = strip_tabs,
	                                 .body = arena_new(parser->arena, struct shell_word)};
	string_vec pieces = {};

	vec_foreach(part, &word->parts) {
		vec_push(parser->arena, &pieces, part->text ?: "");
		document.literal |= part->quoted;
	}
	document.delimiter = text_join(parser->arena, &pieces, "");
	node->input = document.body;
	vec_push(parser->arena, &parser->pending, document);
}

static bool parse_redirection(struct parser *parser, struct shell_node *node)
{
	static const char *const operators[] = {"<<<", "<<-", "<<", "&>>", "&>", ">>",
	                                        ">&",  "<&",  "<>", ">|",  "<",  ">"};
	const char *symbol = NULL, *start, *rest;
	struct shell_word *word;

	parser_skip_blanks(parser);
	start = parser->at;
	rest = start + strspn(start, "0123456789");
	for (size_t i = 0; i < ARRAY_SIZE(operators) && !symbol; i++)
		if (text_after(rest, operators[i]))
			symbol = operators[i];
	if (!symbol || rest[1] == '(')
		return false;
	parser->at = rest + strlen(symbol);
	word = parser_word(parser);
	if (!word)
		parser_fail(parser, "a redirection names no file");
	else if (text_is(symbol, "<<<"))
		node->input = word;
	else if (text_after(symbol, "<<"))
		expect_here_document(parser, node, word, symbol[2]);
	else
		vec_push(parser->arena, &node->redirections, word);
	if (text_in(symbol, ">", ">|") && rest == start)
		node->new_file = word;
	node->input_redirected |= symbol[0] == '<';
	node->output_redirected |= symbol[0] != '<' && (rest == start || *start == '1');
	return true;
}

static struct shell_node *parse_if(struct parser *parser)
{
	struct shell_node *node = new_node(parser, SHELL_IF);

	do {
		add_child(parser, node, parser_list(parser));
		expect_keyword(parser, "then");
		add_child(parser, node, parser_list(parser));
	} while (accept_keyword(parser, "elif"));
	if (accept_keyword(parser, "else"))
		add_child(parser, node, parser_list(parser));
	expect_keyword(parser, "fi");
	return node;
}

static struct shell_node *parse_loop_body(struct parser *parser, struct shell_node *node)
{
	expect_keyword(parser, "do");
	add_child(parser, node, parser_list(parser));
	expect_keyword(parser, "done");
	return node;
}

static struct shell_node *parse_while(struct parser *parser, enum shell_node_type type)
{
	struct shell_node *node = new_node(parser, type);

	add_child(parser, node, parser_list(parser));
	return parse_loop_body(parser, node);
}

static void add_part_as_word(struct parser *parser, struct shell_node *node, struct word_part part)
{
	struct shell_word *word = arena_new(parser->arena, struct shell_word);

	vec_push(parser->arena, &word->parts, part);
	vec_push(parser->arena, &node->words, word);
}

static struct shell_node *parse_arithmetic(struct parser *parser)
{
	struct shell_node *node = new_node(parser, SHELL_SIMPLE);

	add_part_as_word(parser, node, (struct word_part){PART_TEXT, .text = "let"});
	add_part_as_word(parser, node,
	                 (struct word_part){PART_ARITHMETIC, .text = parser_skip_parentheses(parser)});
	return node;
}

static const char *parse_name(struct parser *parser)
{
	const struct shell_word *word = parser_word(parser);

	if (word && word->parts.count == 1 && word->parts.items[0].type == PART_TEXT)
		return word->parts.items[0].text;
	parser_fail(parser, "a name is expected");
	return "";
}

static struct shell_node *parse_for(struct parser *parser)
{
	struct shell_node *node = new_node(parser, SHELL_FOR);

	parser_skip_blanks(parser);
	if (*parser->at == '(') {
		node->type = SHELL_WHILE;
		add_child(parser, node, parse_arithmetic(parser));
	} else {
		node->name = parse_name(parser);
		parser_skip_lines(parser);
		if (accept_keyword(parser, "in"))
			for (struct shell_word *word; (word = parser_word(parser));)
				vec_push(parser->arena, &node->words, word);
		else
			add_part_as_word(parser, node, (struct word_part){PART_PARAMETER, true, .text = "@"});
	}
	parser_skip_blanks(parser);
	parser_accept(parser, ";");
	return parse_loop_body(parser, node);
}

static void expect_word(struct parser *parser, struct shell_node *node)
{
	struct shell_word *word = parser_word(parser);

	if (word)
		vec_push(parser->arena, &node->words, word);
	else
		parser_fail(parser, "a word is expected");
	parser_skip_blanks(parser);
}

static struct shell_node *parse_case(struct parser *parser)
{
	struct shell_node *node = new_node(parser, SHELL_CASE);

	expect_word(parser, node);
	expect_keyword(parser, "in");
	for (parser_skip_lines(parser); *parser->at && !at_keyword(parser, "esac");
	     parser_skip_lines(parser)) {
		struct shell_node *item = new_node(parser, SHELL_LIST);

		parser_accept(parser, "(");
		do
			expect_word(parser, item);
		while (parser_accept(parser, "|"));
		if (!parser_accept(parser, ")"))
			parser_fail(parser, "a pattern does not end in )");
		add_child(parser, item, parser_list(parser));
		add_child(parser, node, item);
		item->falls_through = parser_accept(parser, ";;&") || parser_accept(parser, ";&");
		if (!item->falls_through && !parser_accept(parser, ";;"))
			break;
	}
	expect_keyword(parser, "esac");
	return node;
}

/* Between [[ and ]], operators are parsed as ordinary words. */
static struct shell_node *parse_test(struct parser *parser)
{
	struct shell_node *node = new_node(parser, SHELL_SIMPLE);

	while (*parser->at && !at_keyword(parser, "]]")) {
		struct shell_word *word = parser_word(parser);

		if (word)
			vec_push(parser->arena, &node->words, word);
		else if (*parser->at && *parser->at++ != '\n')
			add_part_as_word(parser, node, (struct word_part){PART_ARITHMETIC, .text = ""});
	}
	expect_word(parser, node);
	vec_foreach(word, &node->words)
		vec_foreach(part, &(*word)->parts)
			part->quoted = true;
	return node;
}

static struct shell_node *parse_function(struct parser *parser, const char *name)
{
	struct shell_node *node = new_node(parser, SHELL_FUNCTION);

	node->name = name;
	parser_skip_blanks(parser);
	if (*parser->at == '(')
		parser_skip_parentheses(parser);
	parser_skip_lines(parser);
	add_child(parser, node, parse_command(parser));
	return node;
}

static struct shell_node *parse_simple(struct parser *parser)
{
	struct shell_node *node = new_node(parser, SHELL_SIMPLE);
	const char *start = parser->at;

	for (;;) {
		struct shell_word *word;

		if (parse_redirection(parser, node))
			continue;
		word = parser_word(parser);
		if (!word)
			break;
		vec_push(parser->arena, &node->words, word);
	}
	if (*parser->at == '(' && node->words.count == 1 && node->words.items[0]->parts.count == 1)
		return parse_function(parser, node->words.items[0]->parts.items[0].text ?: "");
	if (parser->at == start)
		parser_fail(parser, "a command is expected");
	return node;
}

static struct shell_node *parse_group(struct parser *parser, enum shell_node_type type)
{
	struct shell_node *node = new_node(parser, type);

	add_child(parser, node, parser_list(parser));
	if (type == SHELL_LIST)
		expect_keyword(parser, "}");
	else if (!parser_accept(parser, ")"))
		parser_fail(parser, "a closing ) is missing");
	return node;
}

static struct shell_node *parse_command(struct parser *parser)
{
	struct shell_node *node;

	parser_descend(parser);
	if (accept_keyword(parser, "if"))
		node = parse_if(parser);
	else if (accept_keyword(parser, "while"))
		node = parse_while(parser, SHELL_WHILE);
	else if (accept_keyword(parser, "until"))
		node = parse_while(parser, SHELL_UNTIL);
	else if (accept_keyword(parser, "for") || accept_keyword(parser, "select"))
		node = parse_for(parser);
	else if (accept_keyword(parser, "case"))
		node = parse_case(parser);
	else if (accept_keyword(parser, "function"))
		node = parse_function(parser, parse_name(parser));
	else if (accept_keyword(parser, "{"))
		node = parse_group(parser, SHELL_LIST);
	else if (at_keyword(parser, "[["))
		node = parse_test(parser);
	else if (parser_at_arithmetic(parser))
		node = parse_arithmetic(parser);
	else if (parser_accept(parser, "("))
		node = parse_group(parser, SHELL_SUBSHELL);
	else
		node = parse_simple(parser);
	while (parse_redirection(parser, node))
		continue;
	parser->depth--;
	return node;
}

static struct shell_node *only_child_or_self(struct shell_node *node)
{
	return node->children.count == 1 ? node->children.items[0] : node;
}

static struct shell_node *parse_pipeline(struct parser *parser)
{
	struct shell_node *node = new_node(parser, SHELL_PIPELINE);
	bool negated = accept_keyword(parser, "!");

	if (accept_keyword(parser, "time"))
		accept_keyword(parser, "-p");
	do {
		parser_skip_lines(parser);
		add_child(parser, node, parse_command(parser));
	} while (!text_after(parser->at, "||") &&
	         (parser_accept(parser, "|&") || parser_accept(parser, "|")));
	node = only_child_or_self(node);
	node->negated = negated;
	return node;
}

static struct shell_node *parse_chain(struct parser *parser)
{
	struct shell_node *node = new_node(parser, SHELL_CHAIN);
	bool after_or = false;

	do {
		parser_skip_lines(parser);
		add_child(parser, node, parse_pipeline(parser));
		node->children.items[node->children.count - 1]->after_or = after_or;
		after_or = parser_accept(parser, "||");
	} while (after_or || parser_accept(parser, "&&"));
	return only_child_or_self(node);
}

struct shell_node *parser_list(struct parser *parser)
{
	struct shell_node *node = new_node(parser, SHELL_LIST);

	for (parser_skip_lines(parser); !at_list_end(parser); parser_skip_lines(parser)) {
		struct shell_node *command = parse_chain(parser);

		if (parser->problem)
			break;
		add_child(parser, node, command);
		command->background = parser_accept(parser, "&");
		if (!at_list_end(parser))
			parser_accept(parser, ";");
	}
	return node;
}

struct shell_node *parser_all(struct parser *parser)
{
	struct shell_node *node = parser_list(parser);

	if (*parser->at)
		parser_fail(parser, "something is closed that was never opened");
	return node;
}

struct shell_script shell_parse(struct arena *arena, const char *text, int first_line)
{
	struct parser parser = {arena, text, text, .line = first_line};
	struct shell_node *body = parser_all(&parser);

	return (struct shell_script){body, parser.problem, parser.problem_line};
}
