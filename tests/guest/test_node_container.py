"""What packaging/daemonset.yml asks of a node, set up by hand: the image as root, and only its volumes."""
import json
import shlex

import yaml

from support import ROOT
from support.job_cycles import ORDERINGS, incident_b
from support.stage import assert_explains, stage, traced

IMAGE = "/run/image"


def start_pod(guest):
    *_, daemon_set = yaml.safe_load_all((ROOT / "packaging/daemonset.yml").read_text())
    pod = daemon_set["spec"]["template"]["spec"]
    container, = pod["containers"]
    dockerfile = dict(line.split(" ", 1) for line in (ROOT / "packaging/Dockerfile").read_text().splitlines())
    assert dockerfile["FROM"] == "scratch"
    copied = IMAGE + dockerfile["COPY"].split()[1]
    steps = [f"mkdir -p {IMAGE}", f"mount -t tmpfs none {IMAGE}",
             f"mkdir -p {copied} {IMAGE}/{{proc,sys,dev}}", f"cp -r /opt/hangsnoop/. {copied}",
             f"mount -t proc none {IMAGE}/proc", f"mount -t sysfs none {IMAGE}/sys",
             f"mount --bind /dev {IMAGE}/dev"]
    sources = {volume["name"]: volume["hostPath"]["path"] for volume in pod["volumes"]}
    for mount in container["volumeMounts"]:
        source, place = sources[mount["name"]], IMAGE + mount["mountPath"]
        steps += [f"mkdir -p {source} {place}", f"mount --rbind {source} {place}"]
        steps += [f"mount -o remount,bind,ro {place}"] * mount.get("readOnly", False)
    command = shlex.join(json.loads(dockerfile["ENTRYPOINT"]) + container["args"])
    steps += [f"mount -o remount,ro {IMAGE}",
              f"exec env -i /usr/sbin/chroot {IMAGE} {command.replace('$(NODE_IP)', '127.0.0.1')}"]
    own = ["--mount", "--ipc"] + ["--pid", "--fork"] * (not pod.get("hostPID"))
    own += ["--net", "--uts"] * (not pod.get("hostNetwork"))
    own += ["--cgroup"] * (not container["securityContext"].get("privileged"))
    return guest.spawn(shlex.join(["exec", "unshare", *own, "bash", "-ec", "\n".join(steps)]))


def test_a_pod_sees_its_node(guest, libc):
    scenes = [incident_b("sync"), *(scene for scene in ORDERINGS if scene.name == "user")]
    pod = start_pod(guest)
    pod.wait_for("ready")
    race = guest.push_program(libc("2.31").compile("force_init_race", jemalloc=True))
    leaker = guest.spawn(f"exec unshare --mount --net {race} victim")
    stage(guest, *scenes)

    pod.wait_for("finding", kind="fork-lock-leak", certainty="proven", pids=[leaker.pid], host="guest")
    found = [pod.wait_for("finding", certainty="proven", units=lambda units: scene("~b.service") in units)
             for scene in scenes]
    for finding, scene in zip(found, scenes):
        assert_explains(finding, scene)
    assert traced(found[0], program="systemctl", caller_unit="sync_a.service"), found[0]
    guest.wait_until("curl -s 127.0.0.1:9465/metrics | grep 'job-cycle.*sync_b.service'")
    assert pod.stop().status == 0 and not pod.select("coverage"), pod
