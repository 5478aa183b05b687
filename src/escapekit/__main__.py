"""`python -m escapekit`"""

from escapekit.cli.main import main

if __name__ == "__main__":
    main()
