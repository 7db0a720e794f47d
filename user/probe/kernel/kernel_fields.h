/* The members of the kernel's structs that are read to follow a wait inside it, a row each.
 *
 *   id       AT_id in `enum kernel_field`
 *   struct   its name in the kernel
 *   member   a path such as "thread.sp", with "|" between the spellings of different kernels; or "" for
 *            the struct's size
 *   in 5.10  the offset to use if the struct is in a module and the kernel has no BTF for modules, as
 *            before Linux 5.11; or -1. Whoever reads such a member checks the result. */
#pragma once

/* clang-format off */
#define KERNEL_FIELD_TABLE(X) \
	X(TASK_STACK,        "task_struct",            "stack",                        -1) \
	X(TASK_SP,           "task_struct",            "thread.sp|thread.cpu_context.sp", -1) \
	X(TASK_SCHEDULER,    "task_struct",            "sched_class",                  -1) \
	X(TASK_TGID,         "task_struct",            "tgid",                         -1) \
	X(TASK_MM,           "task_struct",            "mm",                           -1) \
	X(TASK_FS,           "task_struct",            "fs",                           -1) \
	X(TASK_SIGNAL,       "task_struct",            "signal",                       -1) \
	X(TASK_CGROUPS,      "task_struct",            "cgroups",                      -1) \
	X(TASK_VFORK_DONE,   "task_struct",            "vfork_done",                   -1) \
	X(MM_LOCK,           "mm_struct",              "mmap_lock",                    -1) \
	X(MM_OWNER,          "mm_struct",              "owner",                        -1) \
	X(MM_CORE_STATE,     "mm_struct",              "core_state",                   -1) \
	X(SIGNAL_CORE_STATE, "signal_struct",          "core_state",                   -1) \
	X(CORE_DUMPER,       "core_state",             "dumper.task",                  -1) \
	X(CSS_SET_CGROUP,    "css_set",                "dfl_cgrp",                     -1) \
	X(CGROUP_NODE,       "cgroup",                 "kn",                           -1) \
	X(KERNFS_PARENT,     "kernfs_node",            "parent|__parent",              -1) \
	X(KERNFS_NAME,       "kernfs_node",            "name",                         -1) \
	X(MUTEX_OWNER,       "mutex",                  "owner",                        -1) \
	X(MUTEX_LIST,        "mutex",                  "wait_list",                    -1) \
	X(MUTEX_FIRST,       "mutex",                  "first_waiter",                 -1) \
	X(RWSEM_COUNT,       "rw_semaphore",           "count",                        -1) \
	X(RWSEM_OWNER,       "rw_semaphore",           "owner",                        -1) \
	X(RWSEM_LIST,        "rw_semaphore",           "wait_list",                    -1) \
	X(RWSEM_FIRST,       "rw_semaphore",           "first_waiter",                 -1) \
	X(LOCK_WAITER_TASK,  "mutex_waiter",           "task",                         -1) \
	X(QUEUE_LIST,        "wait_queue_head",        "head",                         -1) \
	X(ENTRY_TASK,        "wait_queue_entry",       "private",                      -1) \
	X(ENTRY_LIST,        "wait_queue_entry",       "entry",                        -1) \
	X(PAGE_WAIT_PAGE,    "wait_page_queue",        "folio|page",                   -1) \
	X(PAGE_WAIT_ENTRY,   "wait_page_queue",        "wait",                         -1) \
	X(BIT_WAIT_WORD,     "wait_bit_queue_entry",   "key.flags",                    -1) \
	X(BIT_WAIT_ENTRY,    "wait_bit_queue_entry",   "wq_entry",                     -1) \
	X(FAULT_WAIT_ENTRY,  "userfaultfd_wait_queue", "wq",                           -1) \
	X(FAULT_WAIT_OWNER,  "userfaultfd_wait_queue", "ctx",                          -1) \
	X(PIPE_READ_QUEUE,   "pipe_inode_info",        "rd_wait",                      -1) \
	X(PIPE_WRITE_QUEUE,  "pipe_inode_info",        "wr_wait",                      -1) \
	X(PERCPU_RWSEM_SIZE, "percpu_rw_semaphore",    "",                             -1) \
	X(PERCPU_WRITER,     "percpu_rw_semaphore",    "writer.task",                  -1) \
	X(PERCPU_QUEUE,      "percpu_rw_semaphore",    "waiters",                      -1) \
	X(FS_ROOT,           "fs_struct",              "root.dentry",                  -1) \
	X(SUPER_LIST,        "super_block",            "s_list",                       -1) \
	X(SUPER_DEVICE,      "super_block",            "s_dev",                        -1) \
	X(SUPER_TYPE,        "super_block",            "s_type",                       -1) \
	X(SUPER_ID,          "super_block",            "s_id",                         -1) \
	X(SUPER_PRIVATE,     "super_block",            "s_fs_info",                    -1) \
	X(SUPER_INODES,      "super_block",            "s_inodes",                     -1) \
	X(SUPER_UMOUNT_LOCK, "super_block",            "s_umount",                     -1) \
	X(SUPER_RENAME_LOCK, "super_block",            "s_vfs_rename_mutex",           -1) \
	X(SUPER_FROZEN,      "super_block",            "s_writers.frozen",             -1) \
	X(SUPER_WRITE_LOCKS, "super_block",            "s_writers.rw_sem",             -1) \
	X(FS_TYPE_NAME,      "file_system_type",       "name",                         -1) \
	X(MOUNT_ROOT,        "vfsmount",               "mnt_root",                     -1) \
	X(MOUNT_SUPER,       "vfsmount",               "mnt_sb",                       -1) \
	X(DENTRY_PARENT,     "dentry",                 "d_parent",                     -1) \
	X(DENTRY_NAME,       "dentry",                 "d_name.name",                  -1) \
	X(DENTRY_SUPER,      "dentry",                 "d_sb",                         -1) \
	X(DENTRY_ALIAS,      "dentry",                 "d_u.d_alias|d_alias",          -1) \
	X(INODE_MODE,        "inode",                  "i_mode",                       -1) \
	X(INODE_SUPER,       "inode",                  "i_sb",                         -1) \
	X(INODE_MAPPING,     "inode",                  "i_mapping",                    -1) \
	X(INODE_DEVICE,      "inode",                  "i_rdev",                       -1) \
	X(INODE_LOCK,        "inode",                  "i_rwsem",                      -1) \
	X(INODE_LIST,        "inode",                  "i_sb_list",                    -1) \
	X(INODE_ALIASES,     "inode",                  "i_dentry",                     -1) \
	X(MAPPING_HOST,      "address_space",          "host",                         -1) \
	X(PAGE_MAPPING,      "page",                   "mapping",                      -1) \
	X(FILE_INODE,        "file",                   "f_inode",                      -1) \
	X(FILE_DENTRY,       "file",                   "f_path.dentry",                -1) \
	X(FILE_MODE,         "file",                   "f_mode",                       -1) \
	X(FILE_PRIVATE,      "file",                   "private_data",                 -1) \
	X(FILE_POS_LOCK,     "file",                   "f_pos_lock",                   -1) \
	X(FILES_TABLE,       "files_struct",           "fdt",                          -1) \
	X(FD_TABLE_SIZE,     "fdtable",                "max_fds",                      -1) \
	X(FD_TABLE_FILES,    "fdtable",                "fd",                           -1) \
	X(BDEV_INODE,        "bdev_inode",             "vfs_inode",                    -1) \
	X(BDEV_DISK,         "block_device",           "bd_disk",                      -1) \
	X(DISK_QUEUE,        "gendisk",                "queue",                        -1) \
	X(DISK_PRIVATE,      "gendisk",                "private_data",                 -1) \
	X(BUFFER_BDEV,       "buffer_head",            "b_bdev",                       -1) \
	X(BIO_DEVICE,        "bio",                    "bi_bdev|bi_disk",              -1) \
	X(BIO_SECTOR,        "bio",                    "bi_iter.bi_sector",            -1) \
	X(QUEUE_CONTEXTS,    "request_queue",          "queue_hw_ctx",                 -1) \
	X(QUEUE_CONTEXT_MAP, "request_queue",          "hctx_table.xa_head",           -1) \
	X(CONTEXT_FLUSHES,   "blk_mq_hw_ctx",          "fq",                           -1) \
	X(FLUSH_LISTS,       "blk_flush_queue",        "flush_queue",                  -1) \
	X(QUEUE_GROUPS,      "request_queue",          "blkg_list",                    -1) \
	X(QUEUE_THROTTLE,    "request_queue",          "td",                           -1) \
	X(BLKG_LIST,         "blkcg_gq",               "q_node",                       -1) \
	X(BLKG_BLKCG,        "blkcg_gq",               "blkcg",                        -1) \
	X(BLKG_POLICIES,     "blkcg_gq",               "pd",                           -1) \
	X(BLKCG_CGROUP,      "blkcg",                  "css.cgroup",                   -1) \
	X(THROTTLE_BLKG,     "throtl_grp",             "pd.blkg",                      -1) \
	X(THROTTLE_DATA,     "throtl_grp",             "td",                           -1) \
	X(THROTTLE_QUEUES,   "throtl_grp",             "service_queue.queued",         -1) \
	X(QNODE_BIOS,        "throtl_qnode",           "bios.head|bios_bps.head",      -1) \
	X(QNODE_IOPS_BIOS,   "throtl_qnode",           "bios_iops.head",               -1) \
	X(FUSE_REQ_FLAGS,    "fuse_req",               "flags",                        48) \
	X(FUSE_REQ_HEADER,   "fuse_req",               "in.h",                         56) \
	X(FUSE_REQ_QUEUE,    "fuse_req",               "waitq",                        112) \
	X(FUSE_MOUNT_CONN,   "fuse_mount",             "fc",                           0) \
	X(FUSE_CONN_CHANNEL, "fuse_conn",              "chan",                         -1) \
	X(FUSE_DEV_CONN,     "fuse_dev",               "fc|chan",                      0) \
	X(RPC_STATE,         "rpc_task",               "tk_runstate",                  48) \
	X(RPC_CLIENT,        "rpc_task",               "tk_client",                    160) \
	X(RPC_START,         "rpc_task",               "tk_start",                     200) \
	X(RPC_OWNER,         "rpc_task",               "tk_owner",                     208)
/* clang-format on */
