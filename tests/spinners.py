"""Programs and libraries that spin for some milliseconds in a function of a given name."""


def build_spin(attune, function, output=None, flags=()):
    return attune.build(
        "programs/spin.c", flags=[f"-DSPIN={function}", *flags], output=output or function
    )


def build_library(attune, function, flags=()):
    return build_spin(attune, function, f"{function}.so", ["-shared", "-fPIC", *flags])
