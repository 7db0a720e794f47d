"""Fills the cache ahead of the tests, which would otherwise wait on each other for it."""
from concurrent.futures import ThreadPoolExecutor

from . import languages
from .cache import CACHE
from .debian import SUITES
from .libc import DEBIAN_LIBCS, LIBC_VERSIONS, conda_client, fetch
from .machine import booted_image
from .processors import ARM64


def main():
    print(f"Preparing guests, libcs and languages in {CACHE}: a few minutes, the first time", flush=True)
    with ThreadPoolExecutor(len(SUITES)) as pool:
        jobs = [pool.submit(booted_image, suite) for suite in SUITES]
        jobs.append(pool.submit(booted_image, "bookworm", processor=ARM64))
        jobs += [pool.submit(fetch, version, ARM64) for version in ("2.17", "2.36")
                 if version in DEBIAN_LIBCS or conda_client()]
        jobs += [pool.submit(fetch, version) for version in LIBC_VERSIONS
                 if version in DEBIAN_LIBCS or conda_client()]
        jobs.append(pool.submit(languages.fetch_all))
    for job in jobs:
        job.result()


if __name__ == "__main__":
    main()
