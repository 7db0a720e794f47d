"""Makes a bookworm guest a Kubernetes node without a cluster: a kubelet runs the pods that it finds in a
folder, on containerd. podman builds the images."""
import json
import shutil
import tempfile

import yaml

from .cache import cached, call
from .languages import from_conda
from .paths import PROGRAMS, ROOT

PACKAGES = ["podman", "conmon", "golang-github-containers-common", "golang-github-containers-image",
            "libgpgme11", "libassuan0", "libsubid4", "containerd", "runc"]
KUBELET = "kubernetes-node=1.30"
# The kubelet refuses 127.0.0.1, so the guest's loopback device also gets this one, which is for examples.
ADDRESS = "192.0.2.1"
PODS = "/etc/kubernetes/manifests"
SETTINGS = {
    "/etc/containerd/config.toml": """version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/workload:1"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = {SystemdCgroup = true}
""",
    "/etc/kubernetes/kubelet.json": json.dumps({
        "apiVersion": "kubelet.config.k8s.io/v1beta1", "kind": "KubeletConfiguration", "staticPodPath": PODS,
        "cgroupDriver": "systemd", "enableServer": False, "makeIPTablesUtilChains": False,
        "authentication": {"webhook": {"enabled": False}}, "authorization": {"mode": "AlwaysAllow"}}),
    # Its own command only sleeps, so it also serves as each pod's "pause" container.
    "/root/workload/Dockerfile": 'FROM scratch\nCOPY . /\nCMD ["/busybox", "sleep", "1d"]\n',
}
START = f"""set -e
ip address add {ADDRESS}/32 dev lo
modprobe overlay
systemctl start --no-block containerd
podman build -q -f /root/Dockerfile -t localhost/hangsnoop:1 /opt/hangsnoop
cp --parents /lib64/ld-linux-x86-64.so.2 /lib/x86_64-linux-gnu/libc.so.6 /root/workload
podman build -q -t localhost/workload:1 /root/workload
podman save -q -m localhost/hangsnoop:1 localhost/workload:1 | ctr -n k8s.io images import -
mkdir -p {PODS}
systemd-run -q -u kubelet kubelet --config /etc/kubernetes/kubelet.json --node-ip {ADDRESS}
"""


def programs():
    """A tree to copy over the guest's. Unpacking it here is much quicker than dpkg under emulation."""
    kubelet = from_conda("kubelet", "--no-deps", KUBELET) / "bin/kubelet"

    def unpack(folder):
        call("apt-get", "download", *PACKAGES, cwd=folder)
        for package in folder.glob("*.deb"):
            call("dpkg-deb", "--extract", package, folder / "root")
            package.unlink()
        shutil.rmtree(folder / "root/usr/share/doc")
        call("strip", "-o", folder / "root/usr/bin/kubelet", kubelet)

    return cached("node-programs", (PACKAGES, KUBELET), unpack) / "root"


def daemon_set_pod():
    """The pod that a cluster would make of packaging/daemonset.yml, with its image set."""
    *_, daemon_set = yaml.safe_load_all((ROOT / "packaging/daemonset.yml").read_text())
    pod = daemon_set["spec"]["template"]
    pod["metadata"].update(daemon_set["metadata"])
    pod["spec"]["containers"][0]["image"] = "localhost/hangsnoop:1"
    return pod


class Node:
    """Has two images: localhost/hangsnoop:1, and localhost/workload:1 with /mutex_ring."""

    def __init__(self, guest):
        self._guest = guest
        guest.push(programs(), "/")
        guest.push(ROOT / "packaging/Dockerfile", "/root/Dockerfile")
        with tempfile.TemporaryDirectory() as folder:
            call("gcc", "-O1", "-pthread", "-o", f"{folder}/mutex_ring", PROGRAMS / "mutex_ring.c")
            shutil.copy("/bin/busybox", folder)
            guest.push(folder, "/root/workload")
        guest.write_files(SETTINGS)
        guest.run(START, timeout=300)

    def add_pod(self, pod):
        """The kubelet ignores a file whose name begins with a dot, so it never reads half of this one."""
        self._guest.run(f"cat >{PODS}/.new && mv {PODS}/.new {PODS}/{pod['metadata']['name']}.json",
                        stdin=json.dumps({"apiVersion": "v1", "kind": "Pod", **pod}))

    def remove_pod(self, name):
        self._guest.run(f"rm {PODS}/{name}.json")

    def follow_log(self, name):
        """A running command that prints what the pod's first container writes."""
        log = f"/var/log/pods/*_{name}-guest_*/*/0.log"
        self._guest.wait_until(f"test -e {log}", timeout=300)
        # Each line is "TIME STREAM F TEXT", with P for F if the text goes on in the next line.
        return self._guest.spawn(f"tail -n +1 -f {log} | while read -r _ stream end text; do "
                                 '[ $stream = stdout ] && fd=1 || fd=2; printf %s "$text" >&$fd; '
                                 "[ $end = P ] || echo >&$fd; done")
