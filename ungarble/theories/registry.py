"""The theories, in the order in which they are asked to lower a node: the most specific first."""

from ungarble.theories.approximation.asymptotics import AsymptoticTheory
from ungarble.theories.approximation.numbers import NumberTheory
from ungarble.theories.binders import BinderTheory
from ungarble.theories.calculus.antiderivatives import AntiderivativeTheory
from ungarble.theories.calculus.conditions import BoundaryConditionTheory
from ungarble.theories.calculus.differentials import DifferentialTheory
from ungarble.theories.calculus.fields import FieldTheory
from ungarble.theories.calculus.inverses import InverseTheory
from ungarble.theories.calculus.lagrangians import LagrangianTheory
from ungarble.theories.calculus.notation import FunctionNotationTheory
from ungarble.theories.calculus.transforms import TransformTheory
from ungarble.theories.congruences import CongruenceTheory
from ungarble.theories.derivatives import DerivativeTheory
from ungarble.theories.functions import FunctionTheory
from ungarble.theories.linear.indices import IndexTheory
from ungarble.theories.linear.theory import LinearTheory
from ungarble.theories.probability.densities import DensityTheory
from ungarble.theories.probability.equality_in_law import EqualityInLawTheory
from ungarble.theories.probability.events import EventTheory
from ungarble.theories.probability.expectations import ExpectationTheory
from ungarble.theories.probability.information import InformationTheory
from ungarble.theories.probability.integrals import SupportIntegralTheory
from ungarble.theories.probability.proportionality import ProportionalityTheory
from ungarble.theories.sequences import SequenceTheory
from ungarble.theories.theory import Theory

THEORIES: tuple[type[Theory], ...] = (
    NumberTheory,
    AsymptoticTheory,
    FieldTheory,
    TransformTheory,
    InverseTheory,
    BoundaryConditionTheory,
    LagrangianTheory,
    AntiderivativeTheory,
    DifferentialTheory,
    FunctionNotationTheory,
    SupportIntegralTheory,
    ExpectationTheory,
    EventTheory,
    InformationTheory,
    EqualityInLawTheory,
    DensityTheory,
    ProportionalityTheory,
    IndexTheory,
    LinearTheory,
    DerivativeTheory,
    CongruenceTheory,
    SequenceTheory,
    BinderTheory,
    FunctionTheory,
)
