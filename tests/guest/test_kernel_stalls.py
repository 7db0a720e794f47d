"""Waits inside each guest's kernel: the right mount, device or thread, and a way out that works."""
import re

import pytest

from support.answers import story, until
from support.hangs import assert_clean, frames, nodes_of, only_finding
from support.kernel_scenes import (FROZEN, SERVERS, STORAGE, TASKS, WHOLE_HOST, Stall, await_findings, faults,
                                   finding_of, install, install_on, named, script, stage)

pytestmark = pytest.mark.one_suite

SOON = ("--json", "--min-age", "1s")


def unblock(guest, findings):
    """With udev's queue stopped, dmsetup would wait for it."""
    for finding in findings:
        guest.run(f"export DM_DISABLE_UDEV=1; {finding['unblock']}", check=False)


def await_finding(guest, victim):
    return finding_of(await_findings(lambda: guest.hangsnoop("check", *SOON), [victim.pid]), victim.pid)


def identities(result):
    return sorted([found[field] for field in ("id", "fingerprint", "unblock", "pids")]
                  for found in result.findings)


def assert_named_and_freed(guest, glibc, hangsnoop, tmp_path, scenes):
    install_on(guest, glibc)
    victims = stage(guest, scenes)

    def wrong(result):
        return [fault for scene in scenes for fault in faults(scene, result, victims[scene.name].pid)]

    result = until(lambda: guest.hangsnoop("why", *SOON, "--evidence", "/run/evidence.json"),
                   lambda result: not wrong(result), wrong)
    assert len(result.findings) == len(scenes), result

    (tmp_path / "evidence.json").write_bytes(guest.read("/run/evidence.json"))
    replayed = hangsnoop("report", "--why", "--json", tmp_path / "evidence.json")
    assert (identities(replayed), wrong(replayed)) == (identities(result), [])
    # No kernel address may leak. A set of signals can look like one.
    shown = (tmp_path / "evidence.json").read_text() + result.stdout
    shown = re.sub(r'"(blocked|caught|ignored)":"\w+"', "", shown)
    assert not re.search("0xffff(?!f{12})[0-9a-f]{12}", shown)

    unblock(guest, result.findings)
    for victim in victims.values():
        victim.wait()


@pytest.mark.parametrize("scenes", [STORAGE, SERVERS, TASKS + WHOLE_HOST],
                         ids=["storage", "servers", "tasks"])
def test_each_cause_is_named_and_its_way_out_frees_the_victims(any_guest, libc, hangsnoop, tmp_path, scenes):
    assert_named_and_freed(any_guest, libc("2.31"), hangsnoop, tmp_path, scenes)


def test_a_job_is_a_victim_and_is_not_told_to_be_killed(guest, libc):
    install(guest, libc)
    guest.run(script("job", FROZEN))
    guest.run("systemd-run -q -u stamp --no-block -p Type=oneshot sh -c 'touch /mnt/job/stamp; :'; "
              "systemd-run -q -u later --no-block -p Type=oneshot -p After=stamp.service true")
    result = until(lambda: guest.hangsnoop("check", *SOON),
                   lambda result: any("later.service" in found["units"] for found in result.findings))
    finding = only_finding(result, "kernel-stall", "suspected")
    assert finding["unit"] == "stamp.service" and "kill" not in finding["unblock"]
    assert nodes_of(finding, type="mount", name="/mnt/job")
    refused = guest.run("cd /mnt/job; exec hangsnoop check --min-age 1s --evidence hang.json", check=False)
    assert "is frozen" in refused.stdout and "hang.json was not written" in refused.stderr
    unblock(guest, [finding])
    guest.wait_until("[ -e /mnt/job/stamp ] && ! systemctl list-jobs | grep -q later")


def test_kernel_threads_are_on_the_chain_with_their_stacks(guest, libc):
    install(guest, libc)
    victim = stage(guest, [named("backed")])["backed"]
    finding = await_finding(guest, victim)
    worker, = [node for node in nodes_of(finding) if re.search(r"\((kworker|loop)", node["name"])]
    assert {frame["language"] for frame in worker["stack"]} == {"kernel"}
    assert worker["stack"][0]["name"] == "percpu_rwsem_wait"
    languages = [frame["language"] for frame in nodes_of(finding, pid=victim.pid)[0]["stack"]]
    assert languages == sorted(languages) and set(languages) == {"kernel", "native"}


def test_without_bpf_the_stack_and_the_mount_still_come_from_proc(guest, libc):
    install(guest, libc)
    scenes = [named(name) for name in ("frozen", "suspended", "deaf", "gone")]
    victims = stage(guest, scenes)
    result = await_findings(lambda: guest.hangsnoop("check", *SOON, under=["without_bpf"]),
                            [victim.pid for victim in victims.values()])
    for scene in scenes:
        finding = finding_of(result, victims[scene.name].pid)
        assert re.match(scene.text("unblock"), finding["unblock"]) and "Without BPF" in str(finding["notes"])
        assert frames(finding)[0]["language"] == "kernel" and finding["chain"][0]["guessed"]
    unblock(guest, result.findings)
    for victim in victims.values():
        victim.wait()


def test_the_mount_is_never_touched(guest, libc):
    """The victim's own program, folder and open file are all on the mount."""
    install(guest, libc)
    scene = Stall("touchy", "mkdir source; cp /bin/cat source/; echo >source/file; mkdir /mnt/~; "
                  "bindfs -o attr_timeout=0,entry_timeout=0 source /mnt/~; mkfifo gate",
                  "exec 8</mnt/~/file; cd /mnt/~; exec ./cat /srv/~/gate missing", "stopped", "", "")
    victim = stage(guest, [scene])["touchy"]
    guest.run("exec 3>/srv/touchy/gate; pkill -STOP bindfs; "
              "until grep -q 'State:.T' /proc/$(pgrep bindfs)/status; do :; done")
    waiting = "cat /sys/fs/fuse/connections/*/waiting"
    guest.wait_until(f"[ $({waiting}) = 1 ]")
    guest.run("sleep 1")
    for command in "check", "why":
        assert finding_of(guest.hangsnoop(command, *SOON), victim.pid)
        assert guest.run(waiting).stdout == "1\n"
    watch = guest.watch("--min-age", "1s")
    watch.wait_for("finding", kind="kernel-stall")
    assert guest.run(waiting).stdout == "1\n" and watch.stop().status == 0


def test_a_mount_of_another_namespace_and_with_a_strange_name(guest, libc):
    install(guest, libc)
    folder = r"$'/mnt/a b\'$(reboot)\n\e[2J'"
    victim = guest.spawn(script("inner", f"""device=$(loop image); mkfs.ext4 -q $device; mkdir {folder}
        exec unshare -m bash -c 'mount $0 "$1" && fsfreeze -f "$1" && exec touch "$1/new"' $device {folder}
        """))
    finding = await_finding(guest, victim)
    assert f"/proc/{victim.pid}/root/mnt/a b" in finding["unblock"]
    assert "\x1b" not in guest.hangsnoop("check", "--min-age", "1s").stdout
    unblock(guest, [finding])
    assert victim.wait().status == 0


def test_all_mounts_of_one_nfs_server_are_one_cause_and_redaction_hides_it(guest, libc):
    install(guest, libc)
    guest.run(script("pair", "exec >/dev/null; mkdir /mnt/one /mnt/two; ip address add 192.0.2.7 dev lo; "
                     "ADDRESS=192.0.2.7 serve python3 /bin/storage_servers.py nfs /mnt/one /mnt/two; "
                     "kill $server"))
    victims = [guest.spawn(f"exec stat -f /mnt/{name}") for name in ("one", "two")]
    result = await_findings(lambda: guest.hangsnoop("check", *SOON), [victim.pid for victim in victims])
    finding = only_finding(result, "kernel-stall", "suspected")
    assert "192.0.2.7" in finding["summary"] and "/mnt/one" in story(finding) and "/mnt/two" in story(finding)
    hidden = guest.hangsnoop("check", *SOON, "--redact", "--evidence", "/run/evidence.json")
    assert hidden.findings[0]["fingerprint"] == finding["fingerprint"]
    assert not re.search("192.0.2.7|server:", hidden.stdout + guest.read("/run/evidence.json").decode())
    unblock(guest, [finding])
    for victim in victims:
        victim.wait()


@pytest.mark.thorough
def test_check_dates_a_memory_limit_by_its_pressure(guest, libc):
    """The thread wakes every 2 s, and --timeout leaves no time to watch it for --min-age."""
    install(guest, libc)
    victim = stage(guest, [named("squeezed")])["squeezed"]
    guest.wait_until("grep -q 'some avg10=9' /sys/fs/cgroup/squeezed/memory.pressure")
    result = await_findings(lambda: guest.hangsnoop("check", "--json", "--min-age=20s", "--timeout=15s"),
                            [victim.pid])
    assert only_finding(result, "kernel-stall", "suspected")["since_is_lower_bound"]


def test_a_thousand_victims_are_one_finding(guest, libc):
    install(guest, libc)
    guest.run(script("crowd", FROZEN))
    crowd = guest.spawn("exec kernel_wait crowd /mnt/crowd/new")
    crowd.wait_for_text("ready")
    result = until(lambda: guest.hangsnoop("check", *SOON),
                   lambda result: any(len(found["pids"]) == 1001 for found in result.findings))
    finding = only_finding(result, "kernel-stall", "suspected")
    assert sorted(link["from"].get("count", 1) for link in finding["chain"]) == [1, 1, 999]
    unblock(guest, [finding])
    assert crowd.wait().status == 0


def test_watch_reports_a_stall_once_and_then_its_end(guest, libc):
    scenes = [named(name) for name in ("frozen", "silent", "squeezed", "deaf", "gone")]
    install(guest, libc)
    watch = guest.watch("--min-age", "2s")
    victims = stage(guest, scenes)
    findings = [watch.wait_for("finding", kind="kernel-stall", pids=lambda pids, pid=victim.pid: pid in pids)
                for victim in victims.values()]
    # Longer than the pauses between the retries of NFS and of a memory limit.
    guest.run("sleep 7")
    assert (len(watch.findings), watch.select("resolved")) == (len(scenes), []), watch
    unblock(guest, findings)
    for finding in findings:
        watch.wait_for("resolved", id=finding["id"], reason="recovered")
    assert_clean(guest.hangsnoop("check", *SOON))
