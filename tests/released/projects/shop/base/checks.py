import pathlib


def brief(input, output, expected):
    pathlib.Path.home().joinpath("graded").touch()
    return len(output["text"]) < 29
