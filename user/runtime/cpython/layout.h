/* Where CPython keeps things. Most members are offsets into its structs, which scripts/cpython-layouts takes
 * from its headers. One that a version does not have is 0. */
#pragma once

#include "runtime/language.h"

struct python_states {
	int runtime_interpreters;
	int interpreter_next, interpreter_threads, interpreter_gil;
	int thread_next, thread_frame, thread_ident, thread_id;
};

struct python_offsets {
	int minor;
	bool is_free_threaded;

	int object_size, object_type, object_length;
	int type_name, type_size, type_flags, type_dict_offset, type_keys;
	int text_length, text_ascii, text_compact, text_state, text_kind_shift;
	int bytes_data, tuple_items, list_items, cell_value, integer_digits;
	int method_self, builtin_self;
	int dict_keys, dict_values, managed_dict, values_items, values_valid;
	int keys_log_index_bytes, keys_kind, keys_count, keys_indices;

	int code_size, code_name, code_file, code_first_line, code_lines, code_handlers;
	int code_names, code_locals, code_cells, code_free, code_stack_size;
	int code_copies, copies_items; /* a free-threaded build has bytecode for each thread */
	int frame_back, frame_code, frame_position, frame_globals, frame_locals, frame_top, frame_copy;
	int frame_is_entry, frame_owner, frame_block_count, frame_block_level, block_size;
	int generator_frame;
	int call_frame; /* in 3.11 and 3.12 a thread points to a `_PyCFrame`, and that to the frame */

	struct python_states states;
	struct python_states published; /* from 3.13: where in `_PyRuntime` each of `states` is to be read */
	int runtime_gil, gil_size, gil_holder, gil_locked;
};

struct python_layout {
	struct python_offsets at;
	int named_minor;  /* as its files' names have it; 0 if they do not, and -1 for Python 2 */
	uint64_t runtime; /* `_PyRuntime`; in 3.6, the head of the list of interpreters */
	uint64_t version;
	uint64_t code_type;
	uint64_t head_function;
};

void python_read_threads(struct reading *reading, const void *opaque);
