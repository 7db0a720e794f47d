"""A look keeps the kernel's own threads, and does not take an idle one for one in D state."""
from support import tool


def test_kernel_threads_are_kept_and_are_in_no_scope(any_guest, libc):
    lister = any_guest.push_tool(tool("list_kernel_threads"))
    without_bpf = any_guest.push_program(libc("2.36").compile("without_bpf"))
    for source, command in ("bpf", lister), ("proc", f"{without_bpf} {lister}"):
        first, *lines = any_guest.run(command).stdout.splitlines()
        idle_workers = [line for line in lines if " S kworker/" in line]
        assert first == source and "2 S kthreadd" in lines and len(idle_workers) >= 4, lines
        assert not any(line.startswith("1 ") for line in lines)
    refused = any_guest.hangsnoop("check", "--pid", 2)
    assert refused.status == 3 and "kernel thread" in refused.stderr
