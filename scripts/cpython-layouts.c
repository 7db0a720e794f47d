/* Prints one row of user/runtime/cpython/layouts.inc, for the CPython whose headers it is compiled with. */
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>
#include <stddef.h>

#define MINOR PY_MINOR_VERSION
#if MINOR == 7
#include <internal/pystate.h>
#elif MINOR >= 8
#include <internal/pycore_pystate.h>
#endif
#if MINOR >= 9
#include <internal/pycore_interp.h>
#endif
#if MINOR >= 11
#include <internal/pycore_dict.h>
#include <internal/pycore_frame.h>
#include <internal/pycore_object.h>
#endif
#if MINOR >= 14
#include <internal/pycore_interpframe.h>
#endif

#define VALUE(name, value) printf("\t.%s = %ld,\n", #name, (long)(value))
#define OFFSET(name, type, member) VALUE(name, offsetof(type, member))
#define PUBLISHED(name, member) VALUE(published.name, offsetof(_Py_DebugOffsets, member))

static void print_objects(void)
{
	VALUE(object_size, sizeof(PyObject));
	OFFSET(object_type, PyObject, ob_type);
	OFFSET(object_length, PyVarObject, ob_size);
	OFFSET(type_name, PyTypeObject, tp_name);
	OFFSET(type_size, PyTypeObject, tp_basicsize);
	OFFSET(type_flags, PyTypeObject, tp_flags);
	OFFSET(type_dict_offset, PyTypeObject, tp_dictoffset);
	OFFSET(type_keys, PyHeapTypeObject, ht_cached_keys);
	OFFSET(text_length, PyASCIIObject, length);
	VALUE(text_ascii, sizeof(PyASCIIObject));
	VALUE(text_compact, sizeof(PyCompactUnicodeObject));
	OFFSET(bytes_data, PyBytesObject, ob_sval);
	OFFSET(tuple_items, PyTupleObject, ob_item);
	OFFSET(list_items, PyListObject, ob_item);
	OFFSET(cell_value, PyCellObject, ob_ref);
	OFFSET(method_self, PyMethodObject, im_self);
	OFFSET(builtin_self, PyCFunctionObject, m_self);
	OFFSET(dict_keys, PyDictObject, ma_keys);
	OFFSET(dict_values, PyDictObject, ma_values);
#if MINOR >= 12
	OFFSET(integer_digits, PyLongObject, long_value.ob_digit);
#else
	OFFSET(integer_digits, PyLongObject, ob_digit);
#endif
#if MINOR >= 11
	OFFSET(keys_log_index_bytes, PyDictKeysObject, dk_log2_index_bytes);
	OFFSET(keys_kind, PyDictKeysObject, dk_kind);
	OFFSET(keys_count, PyDictKeysObject, dk_nentries);
	OFFSET(keys_indices, PyDictKeysObject, dk_indices);
	OFFSET(values_items, PyDictValues, values);
#endif
#if MINOR >= 13
	OFFSET(values_valid, PyDictValues, valid);
	VALUE(managed_dict, MANAGED_DICT_OFFSET);
#endif
}

/* The state of a string is made of bit fields, which have no offset. */
static void print_text_state(void)
{
	PyASCIIObject text = {.state.kind = 1};
	const unsigned char *bytes = (const unsigned char *)&text;
	size_t at = 0;

	while (!bytes[at])
		at++;
	VALUE(text_state, at);
	VALUE(text_kind_shift, __builtin_ctz(bytes[at]));
}

static void print_code(void)
{
	OFFSET(code_name, PyCodeObject, co_name);
	OFFSET(code_file, PyCodeObject, co_filename);
	OFFSET(code_first_line, PyCodeObject, co_firstlineno);
	OFFSET(code_names, PyCodeObject, co_names);
	OFFSET(code_stack_size, PyCodeObject, co_stacksize);
#if MINOR >= 10
	OFFSET(code_lines, PyCodeObject, co_linetable);
#else
	OFFSET(code_lines, PyCodeObject, co_lnotab);
#endif
#if MINOR >= 11
	VALUE(code_size, offsetof(PyCodeObject, co_code_adaptive));
	OFFSET(code_locals, PyCodeObject, co_localsplusnames);
	OFFSET(code_handlers, PyCodeObject, co_exceptiontable);
#else
	VALUE(code_size, sizeof(PyCodeObject));
	OFFSET(code_locals, PyCodeObject, co_varnames);
	OFFSET(code_cells, PyCodeObject, co_cellvars);
	OFFSET(code_free, PyCodeObject, co_freevars);
#endif
#if MINOR >= 14 && defined(Py_GIL_DISABLED)
	OFFSET(code_copies, PyCodeObject, co_tlbc);
	OFFSET(copies_items, _PyCodeArray, entries);
	OFFSET(frame_copy, _PyInterpreterFrame, tlbc_index);
#endif
}

static void print_frames(void)
{
#if MINOR <= 10
	OFFSET(frame_back, PyFrameObject, f_back);
	OFFSET(frame_code, PyFrameObject, f_code);
	OFFSET(frame_position, PyFrameObject, f_lasti);
	OFFSET(frame_globals, PyFrameObject, f_globals);
	OFFSET(frame_locals, PyFrameObject, f_localsplus);
	OFFSET(frame_block_count, PyFrameObject, f_iblock);
	OFFSET(frame_block_level, PyFrameObject, f_blockstack[0].b_level);
	VALUE(block_size, sizeof(PyTryBlock));
	OFFSET(generator_frame, PyGenObject, gi_frame);
#else
	OFFSET(frame_back, _PyInterpreterFrame, previous);
	OFFSET(frame_globals, _PyInterpreterFrame, f_globals);
	OFFSET(frame_locals, _PyInterpreterFrame, localsplus);
	OFFSET(generator_frame, PyGenObject, gi_iframe);
#endif
#if MINOR <= 9
	OFFSET(frame_top, PyFrameObject, f_stacktop);
#elif MINOR == 10
	OFFSET(frame_top, PyFrameObject, f_stackdepth);
#elif MINOR <= 13
	OFFSET(frame_top, _PyInterpreterFrame, stacktop);
#else
	OFFSET(frame_top, _PyInterpreterFrame, stackpointer);
#endif
#if MINOR == 11
	OFFSET(frame_is_entry, _PyInterpreterFrame, is_entry);
#elif MINOR >= 12
	OFFSET(frame_owner, _PyInterpreterFrame, owner);
#endif
#if MINOR == 11 || MINOR == 12
	OFFSET(frame_code, _PyInterpreterFrame, f_code);
	OFFSET(frame_position, _PyInterpreterFrame, prev_instr);
#elif MINOR >= 13
	OFFSET(frame_code, _PyInterpreterFrame, f_executable);
	OFFSET(frame_position, _PyInterpreterFrame, instr_ptr);
#endif
}

/* From 3.13 these move between patch releases, and each build publishes its own. */
static void print_states(void)
{
#if MINOR >= 13
	PUBLISHED(runtime_interpreters, runtime_state.interpreters_head);
	PUBLISHED(interpreter_next, interpreter_state.next);
	PUBLISHED(interpreter_threads, interpreter_state.threads_head);
	PUBLISHED(interpreter_gil, interpreter_state.ceval_gil);
	PUBLISHED(thread_next, thread_state.next);
	PUBLISHED(thread_frame, thread_state.current_frame);
	PUBLISHED(thread_ident, thread_state.thread_id);
	PUBLISHED(thread_id, thread_state.native_thread_id);
#else
	OFFSET(states.interpreter_next, PyInterpreterState, next);
	OFFSET(states.thread_next, PyThreadState, next);
	OFFSET(states.thread_ident, PyThreadState, thread_id);
#endif
#if MINOR <= 10
	OFFSET(states.interpreter_threads, PyInterpreterState, tstate_head);
	OFFSET(states.thread_frame, PyThreadState, frame);
#elif MINOR <= 12
	OFFSET(states.interpreter_threads, PyInterpreterState, threads.head);
	OFFSET(states.thread_frame, PyThreadState, cframe);
	OFFSET(states.thread_id, PyThreadState, native_thread_id);
	OFFSET(call_frame, _PyCFrame, current_frame);
#endif
#if MINOR >= 7 && MINOR <= 12
	OFFSET(states.runtime_interpreters, _PyRuntimeState, interpreters.head);
#endif
#if MINOR == 12
	OFFSET(states.interpreter_gil, PyInterpreterState, ceval.gil);
#elif MINOR >= 7 && MINOR <= 11
	OFFSET(runtime_gil, _PyRuntimeState, ceval.gil);
#endif
#if MINOR >= 7
	VALUE(gil_size, sizeof(struct _gil_runtime_state));
	OFFSET(gil_holder, struct _gil_runtime_state, last_holder);
	OFFSET(gil_locked, struct _gil_runtime_state, locked);
#endif
}

int main(void)
{
	printf("{\n");
	VALUE(minor, MINOR);
#ifdef Py_GIL_DISABLED
	VALUE(is_free_threaded, 1);
#endif
	print_objects();
	print_text_state();
	print_code();
	print_frames();
	print_states();
	printf("},\n");
}
