/* The dependencies that no line names, and that systemd adds for a unit's type and settings. */
#include "audit/units/unit_relations.h"
#include "base/text.h"
#include "systemd/unit_file.h"
#include "systemd/unit_name.h"

enum {
	LONGEST_MOUNT_PATH = 255
};

struct subject {
	struct unit_set *set;
	struct audit_unit *unit;
	const setting_vec *settings;
	const char *type;
	const char *section; /* "Service" for a service */
};

/* Settings that name paths. The unit needs every mount on the way to them. */
static const struct {
	const char *key;
	const char *base; /* of a relative path */
} path_keys[] = {
	{"WorkingDirectory", NULL},
	{"RootDirectory", NULL},
	{"RootImage", NULL},
	{"StateDirectory", "/var/lib"},
	{"CacheDirectory", "/var/cache"},
	{"LogsDirectory", "/var/log"},
	{"ConfigurationDirectory", "/etc"},
	{"RuntimeDirectory", "/run"},
	{"ListenStream", NULL},
	{"ListenDatagram", NULL},
	{"ListenSequentialPacket", NULL},
	{"ListenFIFO", NULL},
	{"PathExists", NULL},
	{"PathExistsGlob", NULL},
	{"PathChanged", NULL},
	{"PathModified", NULL},
	{"DirectoryNotEmpty", NULL},
};

static void add(const struct subject *subject, unsigned relations, const char *other, const char *why,
                struct place place, enum dependency_source source)
{
	bool is_guess = !place.file && !subject->unit->file && subject->set->index.tree->partial;

	if (!place.file)
		place = (struct place){subject->unit->file, !!subject->unit->file};
	unit_relate(subject->set, subject->unit, relations,
	            (struct dependency){unit_set_get(subject->set, other), why, place,
	                                .source = is_guess ? SOURCE_GUESSED : source});
}

static void imply(const struct subject *subject, unsigned relations, const char *other, const char *why)
{
	add(subject, relations, other, why, (struct place){}, SOURCE_IMPLIED);
}

static void add_default(const struct subject *subject, unsigned relations, const char *kind,
                        const char *other)
{
	if (subject->unit->default_dependencies)
		add(subject, relations, other,
		    arena_printf(subject->set->arena, "by default a %s comes %s %s", kind,
		                 relations & RELATES(AFTER) ? "after" : "before", other),
		    (struct place){}, SOURCE_DEFAULT);
}

static const char *value_of(const struct subject *subject, const char *key)
{
	return settings_value(subject->settings, subject->section, key);
}

/* `key` is the setting that names the path. Only RequiresMountsFor= and its like can simply be removed. */
static void add_mounts(const struct subject *subject, const char *path, const char *key, struct place place)
{
	struct arena *arena = subject->set->arena;
	const char *why = arena_printf(arena, "%s=%s", key, path);
	bool written = text_ends(key, "MountsFor");

	for (; path[0] == '/' && path[1] && strlen(path) <= LONGEST_MOUNT_PATH;
	     path = path_folder(arena, path)) {
		const char *name = unit_name_from_argument(arena, path);

		if (text_ends(name, ".mount") && unit_index_fragment(&subject->set->index, name))
			add(subject,
			    (text_is(key, "WantsMountsFor") ? RELATES(PULLS) : REQUIRES) | RELATES(AFTER),
			    name, written ? why : arena_printf(arena, "%s needs that mount", why), place,
			    written ? SOURCE_WRITTEN : SOURCE_IMPLIED);
	}
}

static void add_mounts_of(const struct subject *subject, const struct setting *setting, const char *base)
{
	struct arena *arena = subject->set->arena;
	const char *cursor = unit_specifiers_expand(arena, subject->unit->name, setting->value);

	for (const char *path; (path = unit_file_next_word(arena, &cursor));)
		add_mounts(subject, base ? arena_printf(arena, "%s/%s", base, path) : path, setting->key,
		           setting->place);
}

static void add_needed_mounts(const struct subject *subject)
{
	vec_foreach(setting, subject->settings)
		if (text_is(setting->section, "Unit") &&
		    text_in(setting->key, "RequiresMountsFor", "WantsMountsFor"))
			add_mounts_of(subject, setting, NULL);
	for (size_t i = 0; i < ARRAY_SIZE(path_keys); i++) {
		setting_vec lines = settings_list(subject->set->arena, subject->settings, subject->section,
		                                  path_keys[i].key);

		vec_foreach(line, &lines)
			add_mounts_of(subject, line, path_keys[i].base);
	}
}

static void add_for_service(const struct subject *subject)
{
	if (text_is(settings_service_type(subject->set->arena, subject->settings), "dbus"))
		imply(subject, REQUIRES | RELATES(AFTER), "dbus.socket",
		      "BusName= orders it after dbus.socket");
	add_default(subject, RELATES(AFTER), "service", "basic.target");
	add_default(subject, REQUIRES | RELATES(AFTER), "unit", "sysinit.target");
	if (settings_flag(subject->settings, "Service", "PrivateTmp", false) ||
	    settings_flag(subject->settings, "Service", "DynamicUser", false)) {
		imply(subject, RELATES(AFTER), "systemd-tmpfiles-setup.service",
		      "a private /tmp needs systemd-tmpfiles-setup.service");
		imply(subject, RELATES(AFTER), "tmp.mount", "a private /tmp needs tmp.mount");
		add_mounts(subject, "/var/tmp", "PrivateTmp", (struct place){});
	}
	if (value_of(subject, "StateDirectory") || value_of(subject, "CacheDirectory") ||
	    value_of(subject, "LogsDirectory"))
		imply(subject, RELATES(AFTER), "systemd-remount-fs.service",
		      "its folders in /var need a writable root");
}

static void add_for_trigger(const struct subject *subject)
{
	struct arena *arena = subject->set->arena;
	const char *name = subject->unit->name, *type = subject->type;
	const char *named = value_of(subject, text_is(type, "socket") ? "Service" : "Unit");

	add_default(subject, RELATES(BEFORE), type, arena_printf(arena, "%ss.target", type));
	if (!settings_flag(subject->settings, "Socket", "Accept", false))
		imply(subject, RELATES(BEFORE) | RELATES(REVIVES),
		      named ? unit_name_from_dependency(arena, name, named)
		            : unit_name_with_type(arena, name, "service"),
		      arena_printf(arena, "a %s comes before the unit that it starts", type));
	add_default(subject, REQUIRES | RELATES(AFTER), "unit", "sysinit.target");
	if (settings_list(arena, subject->settings, "Timer", "OnCalendar").count) {
		add_default(subject, RELATES(AFTER), "calendar timer", "time-set.target");
		add_default(subject, RELATES(AFTER), "calendar timer", "time-sync.target");
	}
}

static bool has_option(const struct subject *subject, const char *option)
{
	struct arena *arena = subject->set->arena;

	return strstr(arena_printf(arena, ",%s,", value_of(subject, "Options") ?: ""),
	              arena_printf(arena, ",%s,", option));
}

static bool is_network_mount(const struct subject *subject)
{
	const char *type = value_of(subject, "Type");

	return has_option(subject, "_netdev") ||
	       text_in(text_after(type, "fuse.") ?: type, "nfs", "nfs4", "cifs", "smb3", "smbfs", "sshfs",
	               "ceph", "glusterfs", "gfs", "gfs2", "ocfs2", "lustre", "afs", "davfs", "ncp", "ncpfs",
	               "pvfs2");
}

/* systemd adds no default dependencies to the mounts without which it could not run. */
static bool is_always_mounted(const struct subject *subject)
{
	const char *name = subject->unit->name;

	return text_in(name, "-.mount", "usr.mount", "etc.mount") || text_after(name, "proc-") ||
	       text_after(name, "sys-") || text_after(name, "dev-") || text_after(name, "run-initramfs") ||
	       has_option(subject, "x-initrd.mount");
}

static void add_for_mount(const struct subject *subject)
{
	bool network = is_network_mount(subject);
	const char *kind = network ? "network mount" : "local mount", *what = value_of(subject, "What");

	if (what && (!network || has_option(subject, "bind") || has_option(subject, "loop")))
		add_mounts(subject, what, "What", (struct place){});
	if (is_always_mounted(subject))
		return;
	add_default(subject, RELATES(AFTER), kind, network ? "remote-fs-pre.target" : "local-fs-pre.target");
	if (!has_option(subject, "nofail"))
		add_default(subject, RELATES(BEFORE), kind, network ? "remote-fs.target" : "local-fs.target");
	if (network) {
		add_default(subject, RELATES(AFTER), kind, "network.target");
		add_default(subject, RELATES(PULLS) | RELATES(AFTER), kind, "network-online.target");
	}
	if (text_is(value_of(subject, "Type"), "tmpfs"))
		add_default(subject, RELATES(AFTER), "tmpfs", "swap.target");
}

static void add_for_storage(const struct subject *subject)
{
	struct arena *arena = subject->set->arena;
	const char *name = subject->unit->name, *path = unit_specifiers_expand(arena, name, "%f");

	add_mounts(subject, path_folder(arena, path), text_is(subject->type, "swap") ? "What" : "Where",
	           (struct place){});
	if (text_is(subject->type, "mount")) {
		add_for_mount(subject);
	} else if (text_is(subject->type, "swap")) {
		add_default(subject, RELATES(BEFORE), "swap unit", "swap.target");
	} else {
		imply(subject, RELATES(BEFORE), unit_name_with_type(arena, name, "mount"),
		      "an automount comes before its mount");
		add_default(subject, RELATES(AFTER), "unit of type automount", "local-fs-pre.target");
		add_default(subject, RELATES(BEFORE), "unit of type automount", "local-fs.target");
	}
}

void unit_relations_imply(struct unit_set *set, struct audit_unit *unit, const setting_vec *settings)
{
	struct subject subject = {set, unit, settings, unit_name_type(unit->name),
	                          unit_own_section(set->arena, unit->name)};

	add_needed_mounts(&subject);
	if (text_is(subject.type, "service"))
		add_for_service(&subject);
	else if (text_in(subject.type, "socket", "timer", "path"))
		add_for_trigger(&subject);
	else if (unit->file && text_in(subject.type, "mount", "automount", "swap"))
		add_for_storage(&subject);
}
