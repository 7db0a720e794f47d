/* Where HotSpot keeps things. libjvm exports a table of its own structs for debuggers, which gives nearly
 * every offset. */
#pragma once

#include "runtime/language.h"

/* Each row is a member of `struct hotspot_layout`, whether it must be there, and its names in that table.
 * "Type::field" is an offset, a constant or the address of a static field; "Type" is a size. Fields move
 * between releases, so the first name that exists counts. A member that is not there is 0. */
/* clang-format off */
#define HOTSPOT_FIELDS(X) \
	X(major_version, true, "Abstract_VM_Version::_vm_major_version") \
	X(flags, true, "JVMFlag::flags", "Flag::flags") \
	X(flag_count, true, "JVMFlag::numFlags", "Flag::numFlags") \
	X(flag_size, true, "JVMFlag", "Flag") \
	X(flag_name, true, "JVMFlag::_name", "Flag::_name") \
	X(flag_address, true, "JVMFlag::_addr", "Flag::_addr") \
	X(oop_base, true, "CompressedOops::_base", "CompressedOops::_narrow_oop._base", "Universe::_narrow_oop._base") \
	X(oop_shift, true, "CompressedOops::_shift", "CompressedOops::_narrow_oop._shift", "Universe::_narrow_oop._shift") \
	X(klass_base, true, "CompressedKlassPointers::_base", "CompressedKlassPointers::_narrow_klass._base", \
	  "Universe::_narrow_klass._base") \
	X(klass_shift, true, "CompressedKlassPointers::_shift", "CompressedKlassPointers::_narrow_klass._shift", \
	  "Universe::_narrow_klass._shift") \
	X(mirror_klass, true, "java_lang_Class::_klass_offset") \
	X(first_thread, false, "Threads::_thread_list") \
	X(thread_next, false, "JavaThread::_next") \
	X(thread_list, false, "ThreadsSMRSupport::_java_thread_list") \
	X(list_length, false, "ThreadsList::_length") \
	X(list_threads, false, "ThreadsList::_threads") \
	X(thread_size, true, "JavaThread") \
	X(thread_object, true, "JavaThread::_threadObj") \
	X(thread_system, true, "JavaThread::_osthread", "Thread::_osthread") \
	X(system_id, true, "OSThread::_thread_id") \
	X(thread_anchor, true, "JavaThread::_anchor") \
	X(thread_stack_base, true, "JavaThread::_stack_base") \
	X(thread_stack_size, true, "JavaThread::_stack_size") \
	X(thread_entering, true, "JavaThread::_current_pending_monitor", "Thread::_current_pending_monitor") \
	X(thread_waiting, true, "JavaThread::_current_waiting_monitor", "Thread::_current_waiting_monitor") \
	X(thread_owner_id, false, "JavaThread::_monitor_owner_id") \
	X(thread_lock_stack, false, "JavaThread::_lock_stack") \
	X(lock_stack_top, false, "LockStack::_top") \
	X(lock_stack_base, false, "LockStack::_base[0]") \
	X(monitor_owner, true, "ObjectMonitor::_owner") \
	X(monitor_object, true, "ObjectMonitor::_object") \
	X(monitor_stack_locker, false, "ObjectMonitor::_stack_locker") \
	X(anchor_sp, true, "JavaFrameAnchor::_last_Java_sp") \
	X(anchor_fp, true, "JavaFrameAnchor::_last_Java_fp") \
	X(anchor_pc, true, "JavaFrameAnchor::_last_Java_pc") \
	X(wrapper_anchor, true, "JavaCallWrapper::_anchor") \
	X(call_stub_return, true, "StubRoutines::_call_stub_return_address") \
	X(symbol_length, true, "Symbol::_length") \
	X(symbol_body, true, "Symbol::_body") \
	X(klass_name, true, "Klass::_name") \
	X(klass_super, true, "Klass::_super") \
	X(klass_mirror, true, "Klass::_java_mirror") \
	X(klass_constants, true, "InstanceKlass::_constants") \
	X(klass_fields, false, "InstanceKlass::_fields") \
	X(klass_field_count, false, "InstanceKlass::_java_fields_count") \
	X(klass_field_stream, false, "InstanceKlass::_fieldinfo_stream") \
	X(klass_init_state, true, "InstanceKlass::_init_state") \
	X(klass_init_thread, true, "InstanceKlass::_init_thread") \
	X(being_initialised, true, "InstanceKlass::being_initialized") \
	X(klass_source_file, false, "InstanceKlass::_source_file_name_index") \
	X(pool_source_file, false, "ConstantPool::_source_file_name_index") \
	X(pool_size, true, "ConstantPool") \
	X(pool_holder, true, "ConstantPool::_pool_holder") \
	X(method_constant, true, "Method::_constMethod") \
	X(constant_size, true, "ConstMethod") \
	X(constant_pool, true, "ConstMethod::_constants") \
	X(constant_name, true, "ConstMethod::_name_index") \
	X(constant_code_size, true, "ConstMethod::_code_size") \
	X(constant_flags, true, "ConstMethod::_flags", "ConstMethod::_flags._flags") \
	X(code_heap, false, "CodeCache::_heap") \
	X(code_heaps, false, "CodeCache::_heaps") \
	X(array_length, true, "GrowableArrayBase::_len", "GenericGrowableArray::_len") \
	X(array_data, true, "GrowableArray<int>::_data") \
	X(heap_memory, true, "CodeHeap::_memory") \
	X(heap_segment_map, true, "CodeHeap::_segmap") \
	X(heap_segment_shift, true, "CodeHeap::_log2_segment_size") \
	X(space_low, true, "VirtualSpace::_low") \
	X(space_high, true, "VirtualSpace::_high") \
	X(block_size, true, "HeapBlock") \
	X(blob_name, true, "CodeBlob::_name") \
	X(blob_frame_size, true, "CodeBlob::_frame_size") \
	X(blob_code_begin, false, "CodeBlob::_code_begin") \
	X(blob_code_offset, false, "CodeBlob::_code_offset") \
	X(blob_mutable_data, false, "CodeBlob::_mutable_data") \
	X(blob_relocation_size, false, "CodeBlob::_relocation_size") \
	X(compiled_method, true, "nmethod::_method", "CompiledMethod::_method") \
	X(compiled_original_pc, true, "nmethod::_orig_pc_offset") \
	X(compiled_immutable_data, false, "nmethod::_immutable_data") \
	X(compiled_metadata, false, "nmethod::_metadata_offset") \
	X(compiled_scopes, false, "nmethod::_scopes_data_offset") \
	X(compiled_scopes_begin, false, "CompiledMethod::_scopes_data_begin") \
	X(compiled_places, true, "nmethod::_scopes_pcs_offset") \
	X(compiled_dependencies, false, "nmethod::_dependencies_offset") \
	X(place_size, true, "PcDesc") \
	X(place_pc, true, "PcDesc::_pc_offset") \
	X(place_scope, true, "PcDesc::_scope_decode_offset")

/* The addresses of the options that decide how objects are laid out; 0 for one that the release lacks. */
#define HOTSPOT_OPTIONS(X) \
	X(compresses_oops, "UseCompressedOops") \
	X(compresses_klasses, "UseCompressedClassPointers") \
	X(has_compact_headers, "UseCompactObjectHeaders") \
	X(uses_z, "UseZGC") \
	X(uses_shenandoah, "UseShenandoahGC")
/* clang-format on */

enum {
	HOTSPOT_EXPORTS = 15
};

struct hotspot_layout {
	uint64_t exports[HOTSPOT_EXPORTS];
	int release; /* 8, 11 and so on */
#define AS_MEMBER(name, ...) uint64_t name;
	HOTSPOT_FIELDS(AS_MEMBER)
	HOTSPOT_OPTIONS(AS_MEMBER)
#undef AS_MEMBER
};

void java_read_threads(struct reading *reading, const void *layout);
