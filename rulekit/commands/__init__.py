"""The command line. Nothing heavy is imported until a command runs, so ``--help`` is instant."""

import gc

_OBJECTS_BETWEEN_COLLECTIONS = 50_000


def main() -> None:
    # The libraries make very many lasting objects. Searching them for garbage, while they load
    # and again on exit, would take a fifth of a short command's time.
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    from rulekit.commands.app import app

    try:
        app(prog_name="rulekit")
    finally:
        gc.freeze()
