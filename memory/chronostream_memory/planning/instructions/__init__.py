"""Plain English into steps of conditions. Every word is accounted for, or the whole is refused."""

from chronostream_memory.planning.instructions.grammar import parse
from chronostream_memory.planning.instructions.steps import compile_instruction

__all__ = ["compile_instruction", "parse"]
