"""The command line. Nothing heavy is imported until a command runs, so ``--help`` is instant."""


def main() -> None:
    from rulekit.commands.app import app

    app(prog_name="rulekit")
