#include "collect/process/container_names.h"

#include <fcntl.h>
#include <jansson.h>
#include <linux/openat2.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/guard.h"
#include "base/table.h"
#include "base/text.h"
#include "model/manager.h"
#include "systemd/bus.h"

/* Long enough for one scan to share an answer, and short enough to follow a rename. */
#define CACHED_FOR (5 * SECOND)
/* A node that is starting containers has a busy disk, and a name that is missed is not sought again. */
#define PATIENCE (3 * SECOND)
#define PAUSE_AFTER_TIMEOUT (10 * MINUTE)
enum {
	/* Parsed, a hostile file takes up to 80 times its size. */
	LARGEST_FILE = 1 << 20,
	CACHE_SLOTS = 64
};

struct search {
	struct arena arena;
	int root;
	const char *id;
	struct container_names names;
};

struct request {
	char id[65];
	long user;
	struct container_names names;
	nsec_t expires;
};

/* Links are resolved inside the node's root: /var/lib/docker is often one, and we may be in a pod. */
static char *read_file(struct search *search, const char *path)
{
	struct open_how how = {.flags = O_PATH | O_CLOEXEC,
	                       .resolve = RESOLVE_IN_ROOT | RESOLVE_NO_MAGICLINKS};
	cleanup(closep) int handle = (int)syscall(SYS_openat2, search->root, path, &how, sizeof(how));
	struct stat status;
	char *text = NULL;

	/* Opening a device can have effects, and so can reading a file of /proc, whose size is 0. */
	if (handle >= 0 && fstat(handle, &status) == 0 && S_ISREG(status.st_mode) && status.st_size)
		file_read(&search->arena, arena_printf(&search->arena, "/proc/self/fd/%d", handle),
		          LARGEST_FILE, &text, NULL);
	return text;
}

static json_t *printf_like(2) read_json(struct search *search, const char *path_format, ...)
{
	const char *text;
	va_list arguments;

	va_start(arguments, path_format);
	text = read_file(search, arena_vprintf(&search->arena, path_format, arguments));
	va_end(arguments);
	/* A memory limit can be too large for a json_int_t. */
	return text ? json_loads(text, JSON_DECODE_INT_AS_REAL, NULL) : NULL;
}

static const char *member(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

static void set_once(char *field, size_t size, const char *name)
{
	if (!*field && name && strlen(name) < size)
		memcpy(field, name, strlen(name) + 1);
}

static void take_container_name(struct search *search, const char *name)
{
	set_once(search->names.container, sizeof(search->names.container), name);
}

/* The first key of each pair is containerd's. The second is the kubelet's, which CRI-O and Docker keep. */
static bool take_labels(struct search *search, const json_t *labels)
{
	struct container_names *names = &search->names;

	take_container_name(search, member(labels, "io.kubernetes.cri.container-name")
	                                    ?: member(labels, "io.kubernetes.container.name"));
	take_container_name(search, member(labels, "nerdctl/name"));
	set_once(names->pod, sizeof(names->pod),
	         member(labels, "io.kubernetes.cri.sandbox-name")
	                 ?: member(labels, "io.kubernetes.pod.name"));
	set_once(names->pod_namespace, sizeof(names->pod_namespace),
	         member(labels, "io.kubernetes.cri.sandbox-namespace")
	                 ?: member(labels, "io.kubernetes.pod.namespace"));
	return *names->container || *names->pod;
}

/* A bundle is the folder from which runc or crun starts a container. */
static bool search_bundles(struct search *search)
{
	static const char *const paths[] = {
		"/run/containerd/io.containerd.runtime.v2.task/k8s.io/%s/config.json",
		"/run/containerd/io.containerd.runtime.v2.task/default/%s/config.json",
		"/run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io/%s/config.json",
		"/run/k0s/containerd/io.containerd.runtime.v2.task/k8s.io/%s/config.json",
		"/run/containers/storage/overlay-containers/%s/userdata/config.json", /* CRI-O */
	};

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		cleanup(json_decrefp) json_t *config = read_json(search, paths[i], search->id);

		if (take_labels(search, json_object_get(config, "annotations")))
			return true;
	}
	return false;
}

static bool search_docker(struct search *search, const char *settings_folder, const char *data_folder)
{
	cleanup(json_decrefp) json_t *settings = read_json(search, "%s/docker/daemon.json", settings_folder);
	const char *data =
		member(settings, "data-root") ?: arena_printf(&search->arena, "%s/docker", data_folder);
	cleanup(json_decrefp) json_t *config =
		read_json(search, "%s/containers/%s/config.v2.json", data, search->id);

	take_labels(search, json_object_get(json_object_get(config, "Config"), "Labels"));
	take_container_name(search, text_after(member(config, "Name"), "/"));
	return config != NULL;
}

static bool search_podman_list(struct search *search, const char *folder, const char *list_name)
{
	cleanup(json_decrefp) json_t *list = read_json(search, "%s/%s", folder, list_name);
	const json_t *entry;
	size_t index;

	json_array_foreach(list, index, entry) {
		if (text_is(member(entry, "id"), search->id)) {
			take_container_name(search, json_string_value(json_array_get(
							    json_object_get(entry, "names"), 0)));
			return true;
		}
	}
	return false;
}

static bool search_podman(struct search *search, const char *data_folder)
{
	static const char *const drivers[] = {"overlay", "btrfs", "zfs", "vfs"};

	for (size_t i = 0; i < ARRAY_SIZE(drivers); i++) {
		const char *folder = arena_printf(&search->arena, "%s/containers/storage/%s-containers",
		                                  data_folder, drivers[i]);

		/* The second list has the containers that were started with --rm. */
		if (search_podman_list(search, folder, "containers.json") ||
		    search_podman_list(search, folder, "volatile-containers.json"))
			return true;
	}
	return false;
}

/* Not getpwuid(): it would read a pod's own file, or wait for a directory server. */
static const char *find_home(struct search *search, long user)
{
	const char *uid = arena_printf(&search->arena, "%ld", user);
	char *passwd = read_file(search, "/etc/passwd");

	for (char *line; (line = strsep(&passwd, "\n"));) {
		const char *fields[6];

		for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
			fields[i] = strsep(&line, ":");
		if (text_is(fields[2], uid))
			return fields[5];
	}
	return NULL;
}

static bool search_home(struct search *search, long user)
{
	const char *home = find_home(search, user);
	const char *data = home ? arena_printf(&search->arena, "%s/.local/share", home) : NULL;

	return home && (search_podman(search, data) ||
	                search_docker(search, arena_printf(&search->arena, "%s/.config", home), data));
}

struct container_names container_names_read(const char *root, const char *id, long user)
{
	cleanup(closep) int root_fd = open(root, O_PATH | O_CLOEXEC);
	struct search search = {.root = root_fd, .id = id};

	if (user > 0)
		search_home(&search, user);
	else if (!search_bundles(&search) && !search_docker(&search, "/etc", "/var/lib"))
		search_podman(&search, "/var/lib");
	arena_free(&search.arena);
	return search.names;
}

/* Only root can follow PID 1's link, and only root can run in a pod that sees the node's processes. */
static int answer(unused struct arena *arena, void *arguments)
{
	struct request *request = arguments;

	request->names = container_names_read(geteuid() ? "/" : ROOT_OF_PID_1, request->id, request->user);
	return 0;
}

const struct container_names *container_names_find(const char *id, const char *unit)
{
	static struct request cache[CACHE_SLOTS];
	/* Users are kept apart from the system, so that a dead home folder costs no pod its name. */
	static nsec_t paused_until[2];
	cleanup(arena_free) struct arena arena = {};
	struct request *request = &cache[hash_bytes(id, strlen(id)) % CACHE_SLOTS];
	int user = user_of_unit(unit);
	bool is_rootless = user > 0;
	nsec_t now = clock_now();

	if (text_is(request->id, id) && request->user == user && now < request->expires)
		return &request->names;
	*request = (struct request){.user = user, .expires = now + CACHED_FOR};
	snprintf(request->id, sizeof(request->id), "%s", id);
	if (now >= paused_until[is_rootless] &&
	    guard_run_optional(is_rootless ? GUARD_USERS_CONTAINERS : GUARD_SYSTEM_CONTAINERS, answer,
	                       request, sizeof(*request), &arena, PATIENCE) == -ETIMEDOUT)
		paused_until[is_rootless] = now + PAUSE_AFTER_TIMEOUT;
	return &request->names;
}
