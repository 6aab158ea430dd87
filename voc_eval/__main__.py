"""The entry point of the `voc-eval` command."""

import signal


def main() -> None:
    # Python's own handler would wait for a kernel to end, and print a traceback during imports.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, signal.SIG_DFL)
    from . import cli

    cli.main()


if __name__ == "__main__":
    main()
