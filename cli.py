"""``python cli.py ...`` does what ``rulekit ...`` does."""

from rulekit.commands import main

if __name__ == "__main__":
    main()
