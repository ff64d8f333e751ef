"""Declares an app's infrastructure. Run a program with `heddle up infra.py`."""

from heddle import aws
from heddle.application import Application
from heddle.construct import Binding, Construct, ConstructOptions, Resource
from heddle.output import Input, MappingInput, Output, UnknownValueError, stack_input

__all__ = [
    "Application",
    "Binding",
    "Construct",
    "ConstructOptions",
    "Input",
    "MappingInput",
    "Output",
    "Resource",
    "UnknownValueError",
    "aws",
    "stack_input",
]
