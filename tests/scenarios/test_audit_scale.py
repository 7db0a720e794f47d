"""Large trees. Time is CPU time, which other work on the machine hardly changes."""
import resource

import pytest

from support.unit_trees import SCRIPT, auditor, oneshot, service


def chain(size):
    return {f"u{i}.service": oneshot(f"systemctl start u{i + 2}",
                                     f"After=u{i + 1}.service\nRequires=u{i + 1}.service")
            for i in range(size)}


def hub(size):
    """Each call would be in a cycle if x had a job."""
    half = range(size // 2)
    return {"hub.target": "[Unit]\nAfter=x.service\n" + "".join(f"Wants=w{i}.service\n" for i in half),
            "x.service": service("".join(f"After=c{i}.service\n" for i in half)),
            **{f"c{i}.service": oneshot("systemctl start hub.target") for i in half}}


def environment(size):
    return {"a.service": oneshot("/bin/true", more="".join(f"Environment=V{i}=1\n" for i in range(size)) +
                                 "ExecStart=sh -c 'echo $V1'\n" * (size // 10))}


def timed(audit, files, *arguments):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    result = audit(files, *arguments)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return result, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


@pytest.mark.unsanitized
@pytest.mark.parametrize("shape, size", [(chain, 1000), (hub, 1500), (environment, 2500)])
def test_eight_times_the_size_costs_far_less_than_its_square(hangsnoop, tmp_path, shape, size):
    (_, small), (result, large) = (timed(auditor(hangsnoop, tmp_path / str(count)), shape(count),
                                         "--timeout", "100s") for count in (size, 8 * size))
    assert result.status == 0, result
    assert large < 20 * small + 0.2


@pytest.mark.unsanitized
def test_the_timeout_holds_within_one_unit(hangsnoop, tmp_path):
    files = {"a.service": oneshot("/bin/true", more=f"ExecStart=/{SCRIPT}\n" * 10000),
             SCRIPT: "v=1\n" * 50000}
    result, seconds = timed(auditor(hangsnoop, tmp_path), files, "--timeout", "0.5s")
    assert result.status == 3 and result.select("coverage", reason="timeout") and seconds < 1.5


@pytest.mark.unsanitized
def test_a_drop_in_for_every_unit_runs_into_a_limit(hangsnoop, tmp_path):
    files = {"service.d/x.conf": "[Unit]\n" + "X=\n" * 100000,
             **{f"u{i}.service": service() for i in range(25)}}
    result = auditor(hangsnoop, tmp_path)(files, "--timeout", "100s")
    assert result.status == 3 and result.select("coverage", reason="limit", subject="settings")
