"""Symbolic values, control flow, and the writing of LLVM code."""
