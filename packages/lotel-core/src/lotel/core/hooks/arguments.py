"""A hook's command line. argparse is slow to import, and exits 2 on a mistake, which agents read as "block"."""


def parse(argv: list[str]) -> tuple[list[str], dict[str, str]]:
    """The plain words, and each `--name value` or `--name=value` by its name without the dashes."""
    words, options = [], {}
    rest = iter(argv)
    for word in rest:
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            options[name] = value if equals else next(rest, "")
        else:
            words.append(word)
    return words, options
