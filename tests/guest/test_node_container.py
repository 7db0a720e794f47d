"""packaging/Dockerfile and packaging/daemonset.yml on a node with a real kubelet."""
import pytest

from support.job_cycles import ORDERINGS, incident_b
from support.node import ADDRESS, Node, daemon_set_pod
from support.service import FAR_REACHING
from support.stage import assert_explains, chain_nodes, stage, traced

NAMES = ("container_name", "pod_name", "pod_namespace")
DEADLOCKED_POD = {
    "metadata": {"name": "checkout", "namespace": "shop"},
    "spec": {"hostNetwork": True,
             "containers": [{"name": "worker", "image": "localhost/workload:1", "command": ["/mutex_ring"]}]}}


def names_in(finding):
    return {tuple(map(node.get, NAMES)) for node in chain_nodes(finding) if node["type"] == "thread"}


@pytest.mark.thorough
def test_a_pod_sees_its_node(new_guest, libc, wait_until):
    guest = new_guest()
    node = Node(guest)
    cycles = [incident_b("sync"), *(scene for scene in ORDERINGS if scene.name == "user")]
    scenes = cycles + FAR_REACHING
    node.add_pod(daemon_set_pod())
    node.add_pod(DEADLOCKED_POD)
    stage(guest, *FAR_REACHING)
    pod = node.follow_log("hangsnoop")
    pod.wait_for("ready")
    guest.run("podman run -d --network none --name cart localhost/workload:1 /mutex_ring")
    race = guest.push_program(libc("2.31").compile("force_init_race", jemalloc=True))
    leaker = guest.spawn(f"exec unshare --mount --net {race} victim")
    stage(guest, *cycles)

    # The kubelet adds the node's name to that of a pod from a file.
    def deadlocks():
        return {finding["id"]: names_in(finding)
                for finding in pod.select("finding", kind="lock-cycle", certainty="proven")}

    wait_until(lambda: len(deadlocks()) == 2, what="both deadlocks")
    assert sorted(deadlocks().values(), key=str) == [{("cart", None, None)},
                                                     {("worker", "checkout-guest", "shop")}]
    pod.wait_for("finding", kind="fork-lock-leak", certainty="proven", pids=[leaker.pid], host="guest")
    found = [pod.wait_for("finding", kind=scene.kind, units=lambda units: scene.owns({"units": units}))
             for scene in scenes]
    for finding, scene in zip(found, scenes):
        assert_explains(finding, scene)
    assert traced(found[0], program="systemctl", caller_unit="sync_a.service"), found[0]
    guest.wait_until(f"curl -s {ADDRESS}:9465/metrics | grep 'job-cycle.*sync_b.service'")
    summaries = {finding["id"]: finding["summary"] for finding in pod.findings}
    assert len(summaries) == len(scenes) + 3, "\n".join(summaries.values())
    assert pod.select("coverage") == []

    node.remove_pod("hangsnoop")
    pod.wait_for("summary")


def test_a_dead_folder_of_the_runtime_costs_only_the_name(guest, libc):
    ring, container = guest.push_program(libc("2.36").compile("mutex_ring")), "5f1c0e0a" * 8
    guest.write(f"/srv/docker/containers/{container}/config.v2.json", '{"Name": "/cart"}')
    guest.run("mkdir /var/lib/docker; bindfs /srv/docker /var/lib/docker")
    hung = guest.spawn(f"exec systemd-run -q --scope -u docker-{container} {ring}")
    guest.wait_until(f"[ $(grep -l ^202 /proc/{hung.pid}/task/*/syscall | wc -l) = 3 ]")

    for name in ("cart", None):
        check = guest.hangsnoop("check", "--json", "--timeout", "100s", "--pid", hung.pid)
        finding, = check.findings
        assert names_in(finding) == {(name, None, None)} and not check.select("coverage"), check
        assert container in {node.get("container_id") for node in chain_nodes(finding)}
        guest.run("pkill -STOP -x bindfs")
