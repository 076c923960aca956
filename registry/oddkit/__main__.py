"""`python -m oddkit` is the `oddkit` command."""

from oddkit.cli.main import main

if __name__ == "__main__":
    main(prog_name="oddkit")
