"""Reads objdump's output for x86 and AArch64, and puts names in place of addresses."""
