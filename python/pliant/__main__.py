"""The `pliant` command: the native one, with USD and clusters."""

import argparse
import sys

from pliant import _batch, _core
from pliant._errors import BackendUnavailable, Error, InputError


def main() -> int:
    arguments = sys.argv[1:]
    parser = argparse.ArgumentParser(prog="pliant batch", add_help=False, allow_abbrev=False)
    parser.add_argument("--dask", action="store_true")
    parser.add_argument("--scheduler")
    parser.add_argument("--workers", type=int)
    clustered = any(word.partition("=")[0] in ("--dask", "--scheduler", "--workers") for word in arguments)
    if not clustered or "batch" not in arguments or {"-h", "--help"} & set(arguments):
        return _core.run_as_program(arguments)
    arguments.remove("batch")
    cluster, rest = parser.parse_known_args(arguments)
    try:
        options, quiet = _core.parse_batch(rest)
        entries = _batch.run(options, cluster.scheduler or True, cluster.workers, silent=False, quiet=quiet)
    except Error as error:
        print(f"pliant: error: {error.with_flags or error}", file=sys.stderr)
        return 2 if isinstance(error, InputError) else 3 if isinstance(error, BackendUnavailable) else 1
    except KeyboardInterrupt:
        return 130
    return int(any(entry["status"] == "failed" for entry in entries))


if __name__ == "__main__":
    sys.exit(main())
