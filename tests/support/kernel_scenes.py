"""Waits inside the kernel, each with its right answer. In their texts ~ stands for the scene's name."""
import dataclasses
import re

from .answers import story, until
from .libc import PROGRAMS

# Each scene works in /srv/NAME, and mounts at /mnt/NAME and at names that begin so.
FUNCTIONS = r"""
set -e
# serve COMMAND...: starts a server, and waits for it to say that it is ready.
serve() { read -r _ < <(exec "$@" 2>/dev/null </dev/null) && server=$!; }
fuse() { mkdir -p "$1"; serve fuse_server "$@"; }
bind() { mkdir -p "$1" "$2"; bindfs "$1" "$2"; server=$(pgrep -nx bindfs); }
loop() { truncate -s 32M "$1"; losetup -f --show "$1"; }
map() { dmsetup create --noudevsync "$1" --table "0 65536 ${*:2}"; dmsetup mknodes "$1"; }
ext4() { mkfs.ext4 -q -E nodiscard,lazy_itable_init=0 "$1"; mkdir -p "$2"; mount "$1" "$2"; }
# limit FILE VALUE: makes the scene's cgroup, which `join` moves the shell to.
limit() { mkdir -p "/sys/fs/cgroup/${PWD##*/}"; echo "$2" >"/sys/fs/cgroup/${PWD##*/}/$1"; }
join() { echo $$ >"/sys/fs/cgroup/${PWD##*/}/cgroup.procs"; }
number() { cat "/sys/class/block/${1##*/}/dev"; }
asleep() { until grep -qs "$2" /proc/"$1"/task/*/stack; do sleep 0.1; done; }
"""
# udev would open each new device, and so be a victim of its own.
PREPARE = """modprobe -a fuse loop dm-mod dm-delay nfsv3 nbd
udevadm settle; udevadm control --stop-exec-queue
mountpoint -q /sys/fs/fuse/connections || mount -t fusectl none /sys/fs/fuse/connections
echo +io +memory >/sys/fs/cgroup/cgroup.subtree_control"""
READ = "exec dd of=/dev/null iflag=direct bs=4k count=1"
WRITE = "exec dd if=/dev/zero oflag=direct conv=notrunc bs=4k count=1"


@dataclasses.dataclass
class Stall:
    name: str
    setup: str
    victim: str  # A script that ends once the way out has been taken.
    cause: str
    says: str  # A pattern for the finding's summary, as the next is for its `unblock`.
    unblock: str
    chain: str = ""  # Patterns that the finding's chain has, in this order, with " ... " between.
    kind: str = "kernel-stall"
    certainty: str = "suspected"

    def text(self, field):
        return getattr(self, field).replace("~", self.name)


def deadlock(*fields, kind="lock-cycle", certainty="proven", **options):
    name, setup, victim, *rest = fields
    return Stall(name, setup, victim, "cycle", *rest, kind=kind, certainty=certainty, **options)


ABORT = r"echo 1 > /sys/fs/fuse/connections/\d+/abort"
KILL = r"kill -KILL \d+"
FROZEN = "ext4 $(loop image) /mnt/~; touch /mnt/~/file; fsfreeze -f /mnt/~"
MAPPED = "map ~ linear $(loop image) 0"

STORAGE = [
    Stall("frozen", FROZEN, "exec touch /mnt/~/new", "filesystem", "^/mnt/~ is frozen", "fsfreeze -u /mnt/~",
          "waits to write to /mnt/~"),
    Stall("suspended", f"{MAPPED}; dmsetup suspend --noudevsync ~", f"{READ} if=/dev/mapper/~", "device",
          "^/dev/mapper/~ is suspended", "dmsetup resume ~"),
    # To suspend a device freezes its filesystem, which only a resume thaws.
    Stall("volume", f"{MAPPED}; ext4 /dev/mapper/~ /mnt/~; dmsetup suspend --noudevsync ~",
          "exec touch /mnt/~/new", "device", "^/dev/mapper/~ is suspended", "dmsetup resume ~",
          "write to /mnt/~ ... is on /dev/mapper/~"),
    Stall("journal", f"{MAPPED}; map ~-top linear /dev/mapper/~ 0; ext4 /dev/mapper/~-top /mnt/~; "
          "touch /mnt/~/file; dmsetup suspend --noudevsync ~", "exec sync /mnt/~/file", "device",
          "^/dev/mapper/~ is suspended", "dmsetup resume ~", "/dev/mapper/~-top rests on /dev/mapper/~"),
    Stall("backed", "ext4 $(loop image) /mnt/~; loop /mnt/~/inner >device; fsfreeze -f /mnt/~",
          f"{WRITE} of=$(<device)", "filesystem", "^/mnt/~ is frozen", "fsfreeze -u /mnt/~",
          r"/dev/loop\d+ is backed by /mnt/~/inner"),
    Stall("silent", "serve python3 /bin/storage_servers.py nbd /dev/nbd0; "
          "until [ -e /sys/block/nbd0/pid ]; do sleep 0.1; done", f"{READ} if=/dev/nbd0 skip=512", "device",
          "^/dev/nbd0 does not complete its request", KILL),
    Stall("delayed", "map ~ delay $(loop image) 0 1000000", f"{READ} if=/dev/mapper/~", "device",
          "^/dev/mapper/~ does not complete its request", "dmsetup wipe_table --noflush --nolockfs ~"),
    Stall("throttled", 'loop image >device; limit io.max "$(number $(<device)) rbps=2"',
          f"join; {READ} if=$(<device)", "device", r"^the I/O limit of cgroup /~ .*\(rbps=2\)",
          r"echo '7:\d+ rbps=max wbps=max riops=max wiops=max' > /sys/fs/cgroup/~/io.max"),
    Stall("squeezed", "limit memory.high 4M", "join; exec kernel_wait grow", "kernel",
          "^the memory limit of cgroup /~ is exceeded", "echo max > /sys/fs/cgroup/~/memory.high"),
]

NFS = "mkdir /mnt/~; serve python3 /bin/storage_servers.py nfs /mnt/~"
SERVERS = [
    Stall("stopped", "bind source /mnt/~; kill -STOP $server", "exec ls /mnt/~/file", "stopped",
          r"^the FUSE server of /mnt/~, pid \d+ \(bindfs\), is stopped", r"kill -CONT \d+"),
    Stall("deaf", "fuse /mnt/~", "exec stat /mnt/~/lost", "filesystem",
          r"^the FUSE server of /mnt/~, pid \d+ \(fuse_server\), does not answer", ABORT,
          "answer to LOOKUP from the FUSE mount /mnt/~"),
    # The shell and its child have inherited the connection, and are no servers.
    Stall("shared", "mkdir /mnt/~", "SHARE='stat /mnt/~/lost; :' exec fuse_server /mnt/~", "filesystem",
          r"^the FUSE server of /mnt/~, pid \d+ \(fuse_server\), does not answer", ABORT),
    Stall("fault", "fuse /mnt/~", "exec kernel_wait touch /mnt/~/unread", "filesystem",
          "FUSE server of /mnt/~", ABORT, "a page of /mnt/~/unread"),
    Stall("layered", f"{FROZEN}; bind /mnt/~ /mnt/~-top", "exec touch /mnt/~-top/new", "filesystem",
          "^/mnt/~ is frozen", "fsfreeze -u /mnt/~", "write to /mnt/~ ... mount /mnt/~-top ... served by"),
    Stall("twice", "fuse /mnt/~; fuse /mnt/~-top /mnt/~/lost", "exec stat /mnt/~-top/detour", "filesystem",
          "^the FUSE server of /mnt/~,", ABORT, "FUSE mount /mnt/~ ... FUSE mount /mnt/~-top"),
    Stall("image", "bind source /mnt/~; ext4 $(loop /mnt/~/image) /mnt/~-top; kill -STOP $server",
          "exec dd if=/dev/zero of=/mnt/~-top/file bs=4k count=1 conv=fsync", "stopped",
          "^the FUSE server of /mnt/~,.* is stopped", r"kill -CONT \d+", "is backed by /mnt/~/image"),
    Stall("behind", "touch lock; fuse /mnt/~ /srv/~/lock; flock -F lock sh -c 'kill -STOP $$' & "
          "while flock -n lock true; do sleep 0.1; done", "exec stat /mnt/~/locked", "stopped",
          r"\(sh\).* is stopped, and holds up pid \d+ \(fuse_server\)", r"kill -CONT \d+",
          "FUSE mount /mnt/~", kind="stopped-holder"),
    Stall("gone", f"{NFS}; kill -KILL $server", "exec stat -f /mnt/~", "filesystem",
          r"^/mnt/~ gets no answer from its NFS server, 127.0.0.1:\d+", "umount -f -l -i -c /mnt/~"),
    Stall("mute", f"{NFS}; kill -STOP $server", "exec stat /mnt/~/file", "filesystem",
          r"^/mnt/~ gets no answer from its NFS server, 127.0.0.1:\d+", "umount -f -l -i -c /mnt/~"),
    deadlock("itself", "fuse /mnt/~ /mnt/~/file", "exec stat /mnt/~/detour",
             r"\(fuse_server\).* waits for itself, through the FUSE mount /mnt/~", ABORT,
             kind="self-deadlock"),
    deadlock("mutual", "fuse /mnt/~ /mnt/~-other/detour; fuse /mnt/~-other /mnt/~/file",
             "exec stat /mnt/~/detour", "wait for each other, through the FUSE mount /mnt/~", ABORT),
    # The server writes to a filesystem whose loop device is backed by the server's own mount.
    deadlock("circular", "bind source /mnt/~; ext4 $(loop /mnt/~/image) source/inner",
             "exec dd if=/dev/zero of=/mnt/~/inner/file bs=4k count=1 conv=fsync",
             "FUSE server of /mnt/~,.* is in a cycle", ABORT, "is backed by /mnt/~/image",
             certainty="suspected"),
    deadlock("holding", "touch lock; fuse /mnt/~ /srv/~/lock",
             "exec 9<lock; flock 9; exec stat /mnt/~/locked",
             "wait for each other, through the FUSE mount /mnt/~", ABORT, "the lock on /srv/~/lock",
             certainty="suspected"),
]

UNANSWERED = r"^pid \d+ \(handler\) has left a userfault unanswered"
OWNER = r"is held by thread \d+ \(owner\)"
# These need no mount and no device, so they run on the build machine's kernel too.
TASKS = [
    Stall("file-lock", "", "exec kernel_wait ~", "holder", UNANSWERED, KILL,
          f"the kernel lock of /.*/data {OWNER}"),
    Stall("position-lock", "", "exec kernel_wait ~ 3", "holder", UNANSWERED, KILL,
          f"the file position lock of /.*/data {OWNER}"),
    Stall("directory-lock", "", "exec kernel_wait ~", "holder", UNANSWERED, KILL,
          r"the kernel lock of directory /.*/folder is held by readers, probably by thread \d+ \(owner\)"),
    Stall("userfault", "", "exec kernel_wait ~ stop", "stopped", r"^pid \d+ \(handler\) is stopped",
          r"kill -CONT \d+", "for its userfaultfd handler"),
    Stall("vfork", "", "exec kernel_wait ~ stop", "stopped", "is stopped", r"kill -CONT \d+",
          "waits in vfork"),
    Stall("namespace", "", "exec kernel_wait ~", "zombie", r"does not reap pid \d+ \(guest\)", r"kill \d+",
          r"is ending its PID namespace, and waits for pid \d+ \(guest\)"),
    Stall("exec", "", "exec kernel_wait ~", "kernel", "^a sleep in the kernel, in (begin_new_exec|de_thread)",
          KILL),
    deadlock("lock-cycle", "", "exec kernel_wait ~",
             "wait for each other, through the kernel lock of /.*/data", KILL),
    deadlock("vfork-cycle", "", "exec kernel_wait ~", "wait for each other", KILL, "waits in vfork"),
    deadlock("namespace-cycle", "", "exec kernel_wait namespace wait", "wait for each other", KILL,
             "to reap a zombie"),
]

MAP_LOCK = "map_lock_holder & asleep $! fuse_file_mmap"
WHOLE_HOST = [
    Stall("core", "echo '|/bin/sleep 1000' >/proc/sys/kernel/core_pattern", "exec kernel_wait ~", "holder",
          r"\(sleep\) keeps a core dump's pipe open", r"kill \d+", "dumps core into a pipe"),
    Stall("map-lock", f"{MAP_LOCK}; echo $! >holder", "exec cat /proc/$(<holder)/cmdline", "filesystem",
          "^the FUSE server of /srv/~/stalled", ABORT, r"the memory-map lock of pid \d+ is held by"),
]


def named(name):
    return next(scene for scene in STORAGE + SERVERS + TASKS + WHOLE_HOST if scene.name == name)


def install(guest, libc):
    install_on(guest, libc("2.31"))


def install_on(guest, glibc):
    """Puts the scenes' programs on the guest's PATH."""
    programs = [guest.push_program(glibc.compile(name))
                for name in ("kernel_wait", "fuse_server", "map_lock_holder", "without_bpf")]
    guest.push(PROGRAMS / "storage_servers.py", "/bin/storage_servers.py")
    guest.run(f"ln -s {' '.join(programs)} /bin/; {PREPARE}")


def script(name, text):
    return f"{FUNCTIONS}\nmkdir -p /srv/{name}; cd /srv/{name}\n{text.replace('~', name)}"


def stage(guest, scenes):
    """Returns the victims, by the names of their scenes."""
    for scene in scenes:
        guest.run(script(scene.name, f"exec >/dev/null\n{scene.setup}"))
    return {scene.name: guest.spawn(script(scene.name, scene.victim)) for scene in scenes}


def finding_of(result, pid):
    found = [finding for finding in result.findings if pid in finding["pids"]]
    return found[0] if len(found) == 1 else None


def await_findings(ask, pids):
    """The first result that has one finding for each of these processes."""
    return until(ask, lambda result: all(finding_of(result, pid) for pid in pids))


def faults(scene, result, pid):
    """What is wrong with the finding, and with the first answer that belongs to it."""
    finding = finding_of(result, pid)
    if not finding:
        return [f"{scene.name}: not one finding has pid {pid}: {[one['summary'] for one in result.findings]}"]
    answers = result.select("wait", finding=finding["id"])
    stacks = [link["from"].get("stack") for link in finding["chain"]]
    checks = {
        "kind": (finding["kind"], finding["certainty"]) == (scene.kind, scene.certainty),
        "summary": re.search(scene.text("says"), finding["summary"]),
        "unblock": re.fullmatch(scene.text("unblock"), finding["unblock"].partition("  #")[0]),
        "chain": re.search(".*".join(scene.text("chain").split(" ... ")), story(finding), re.S),
        "cause": answers and answers[0]["cause"]["type"] == scene.cause,
        "kernel stack": any(stack and stack[0]["language"] == "kernel" for stack in stacks),
    }
    return [f"{scene.name}: wrong {what} in {finding['kind']} ({finding['certainty']}) {finding['summary']}\n"
            f"{story(finding)}\n{finding['unblock']}\n{[answer['cause']['type'] for answer in answers]}"
            for what, is_right in checks.items() if not is_right]
