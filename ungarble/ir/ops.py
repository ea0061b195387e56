"""The closed set of operators. ``terms`` documents the arguments and payload of each."""

from enum import StrEnum, auto


class Op(StrEnum):
    """The operator of a term or an instruction."""

    NUMBER = auto()
    CONSTANT = auto()
    VARIABLE = auto()
    ADD = auto()
    MUL = auto()
    AND = auto()
    OR = auto()
    NEG = auto()
    NOT = auto()
    DIV = auto()
    POW = auto()
    LT = auto()
    LE = auto()
    EQ = auto()
    NE = auto()
    CALL = auto()
    BRANCH = auto()
    INTEGRAL = auto()
    SUM = auto()
    PRODUCT = auto()
    ROOT = auto()
    LIMIT = auto()
    DERIVATIVE = auto()
    TRAPEZOID = auto()
    SUB = auto()
    SELECT = auto()
    TUPLE = auto()
    PART = auto()
    TOGETHER = auto()
    CHOICE = auto()
