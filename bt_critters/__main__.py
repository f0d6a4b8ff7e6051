"""`python -m bt_critters` is the same as `bt-critters`."""

from bt_critters.cli.app import main

if __name__ == "__main__":
    main()
