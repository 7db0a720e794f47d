"""The program that counts system calls loads on each kernel, and names what a loop tries."""
from support.process import wait_until


def test_a_polled_lock_is_named(any_guest):
    any_guest.spawn("exec flock /run/polled sleep 9999")
    wait_until(lambda: any_guest.run("flock -n /run/polled true", check=False).status)
    loop = any_guest.spawn("echo $$; until flock -n /run/polled true; do sleep .2; done")
    result = any_guest.hangsnoop("why", "--observe", "10s", wait_until(lambda: loop.stdout.strip()))
    assert "keeps running flock, which tries the lock on /run/polled" in result.stdout, result
