"""Reads the listings of .NET's JIT."""
