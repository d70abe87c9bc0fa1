"""Reading the text of options that several commands have."""


def size_of(text: str | None) -> int | str | None:
    """Rows as a number, and a duration as it is."""
    try:
        return None if text is None else int(text)
    except ValueError:
        return text


def names_in(text: str | None) -> list[str] | None:
    return None if text is None else [name.strip() for name in text.split(",")]
