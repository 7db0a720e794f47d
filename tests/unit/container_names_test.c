/* Each runtime's files, in a folder that stands for a node. tests/guest/test_node_container.py runs the
 * real ones that Debian has. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <ftw.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/text.h"
#include "collect/process/container_names.h"

#define ID "5f1c0e0ad3a94c0f8d6b2a7e9c4b1d305f1c0e0ad3a94c0f8d6b2a7e9c4b1d30"
#define DOCKER "/var/lib/docker/containers/" ID "/config.v2.json"
#define PODMAN_LIST "[{'id':'other','names':['wrong']},{'id':'" ID "','names':['cart']}]"
#define KUBELET_LABELS                                                                  \
	"{'io.kubernetes.container.name':'worker','io.kubernetes.pod.name':'checkout'," \
	"'io.kubernetes.pod.namespace':'shop'}"

static struct arena arena;
static const char *root;

static int make_root(unused void **state)
{
	root = mkdtemp(arena_printf(&arena, "/tmp/hangsnoop-node-XXXXXX"));
	return !root;
}

static int remove_entry(const char *path, unused const struct stat *status, unused int type,
                        unused struct FTW *walk)
{
	return remove(path);
}

static int remove_root(unused void **state)
{
	int r = nftw(root, remove_entry, 16, FTW_DEPTH | FTW_PHYS);

	arena_free(&arena);
	return r;
}

/* Returns the path under the root, whose folders then exist. */
static const char *place(const char *path)
{
	char *whole = arena_printf(&arena, "%s%s", root, path);

	for (char *slash = whole + strlen(root); (slash = strchr(slash + 1, '/'));)
		mkdir(arena_strndup(&arena, whole, slash - whole), 0700);
	return whole;
}

/* In the text, ' stands for ". */
static void put(const char *path, const char *text)
{
	char *content = arena_printf(&arena, "%s", text);

	for (char *quote = content; (quote = strchr(quote, '\''));)
		*quote = '"';
	assert_int_equal(file_replace(place(path), content, strlen(content), 0600, false), 0);
}

/* As NAMESPACE/POD/CONTAINER. */
static const char *names_for(long user)
{
	struct container_names names = container_names_read(root, ID, user);

	return arena_printf(&arena, "%s/%s/%s", names.pod_namespace, names.pod, names.container);
}

static void each_runtime_gives_its_names(unused void **state)
{
	static const char *const cases[][3] = {
		{DOCKER, "{'Name':'/cart','Size':18446744073709551615,'Config':{'Labels':null}}", "//cart"},
		{DOCKER, "{'Name':'/k8s_worker_0','Config':{'Labels':" KUBELET_LABELS "}}",
	         "shop/checkout/worker"},
		{"/run/containers/storage/overlay-containers/" ID "/userdata/config.json",
	         "{'annotations':" KUBELET_LABELS "}", "shop/checkout/worker"},
		{"/run/k3s/containerd/io.containerd.runtime.v2.task/k8s.io/" ID "/config.json",
	         "{'annotations':{'io.kubernetes.cri.sandbox-name':'checkout',"
	         "'io.kubernetes.cri.sandbox-namespace':'shop'}}",
	         "shop/checkout/"},
		{"/run/containerd/io.containerd.runtime.v2.task/default/" ID "/config.json",
	         "{'annotations':{'nerdctl/name':'cart'}}", "//cart"},
		{"/var/lib/containers/storage/vfs-containers/containers.json", PODMAN_LIST, "//cart"},
		{"/var/lib/containers/storage/overlay-containers/volatile-containers.json", PODMAN_LIST,
	         "//cart"},
	};

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		assert_string_equal(names_for(-1), "//");
		put(cases[i][0], cases[i][1]);
		assert_string_equal(names_for(-1), cases[i][2]);
		unlink(place(cases[i][0]));
	}
}

static void a_moved_data_folder_is_followed_inside_the_node(unused void **state)
{
	put("/etc/docker/daemon.json", "{'data-root':'/srv/docker'}");
	put("/disk/containers/" ID "/config.v2.json", "{'Name':'/cart'}");
	assert_int_equal(symlink("/disk", place("/srv/docker")), 0);
	assert_string_equal(names_for(-1), "//cart");
}

static void a_users_files_name_only_that_users_containers(unused void **state)
{
	put("/etc/passwd", "short\nroot:x:0:0::/root:/bin/sh\nann:x:1500:1500::/home/ann:/bin/sh\n");
	put("/home/ann/.local/share/containers/storage/overlay-containers/containers.json", PODMAN_LIST);
	assert_string_equal(names_for(1500), "//cart");
	assert_string_equal(names_for(1501), "//");
	assert_string_equal(names_for(-1), "//");
}

static const char *repeated(char character, size_t count)
{
	return memset(arena_alloc(&arena, count + 1), character, count);
}

static void a_bad_file_gives_no_name(unused void **state)
{
	const char *const contents[] = {
		"",
		"{'Name':'/cart'",
		"{'Name':7,'Config':[]}",
		"['/cart']",
		repeated('[', 100000),
		arena_printf(&arena, "{'Name':'/%s'}", repeated('x', 254)),
		arena_printf(&arena, "{'Name':'/cart'}%s", repeated(' ', 1 << 20)),
	};

	for (size_t i = 0; i < ARRAY_SIZE(contents); i++) {
		put(DOCKER, contents[i]);
		assert_string_equal(names_for(-1), "//");
	}
	unlink(place(DOCKER));
	assert_int_equal(mkfifo(place(DOCKER), 0600), 0);
	assert_string_equal(names_for(-1), "//");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test_setup_teardown(each_runtime_gives_its_names, make_root, remove_root),
		cmocka_unit_test_setup_teardown(a_moved_data_folder_is_followed_inside_the_node, make_root,
	                                        remove_root),
		cmocka_unit_test_setup_teardown(a_users_files_name_only_that_users_containers, make_root,
	                                        remove_root),
		cmocka_unit_test_setup_teardown(a_bad_file_gives_no_name, make_root, remove_root),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
