"""Generates the demo's code diff: JIT output before and after a supposedly neutral change."""

import tempfile
from pathlib import Path

import msgspec
from msgspec.structs import replace

from triage.toolkit.codediff.compare import compare_folders

_CONFIGURATIONS = ("x64-baseline", "x64-optimized")
_LOOP = """\
push     rbp
xor      eax, eax
xor      ecx, ecx
mov      edx, dword ptr [rdi+0x08]
test     edx, edx
jle      SHORT G_M1_IG03
G_M1_IG02:
{check}{operation}      eax, dword ptr [rdi+4*rcx+0x10]
inc      ecx
cmp      edx, ecx
jg       SHORT G_M1_IG02
G_M1_IG03:
pop      rbp
ret
{failure}"""
_CHECK = "cmp      ecx, edx\njae      SHORT G_M1_IG04\n"
_FAILURE = "G_M1_IG04:\ncall     ThrowOutOfRange\nint3\n"
_SCALING = "mov      eax, edi\n{}\nret\n"


def sample_code_diff(baseline: str) -> bytes:
    with tempfile.TemporaryDirectory() as folder:
        for side in ("base", "head"):
            for configuration in _CONFIGURATIONS:
                is_optimized = configuration == _CONFIGURATIONS[1]
                file = Path(folder, side, configuration, "kernels", "arrays.dasm")
                file.parent.mkdir(parents=True)
                file.write_text(_listing(is_optimized, is_changed=is_optimized and side == "head"))
        diff = compare_folders(Path(folder, "base"), Path(folder, "head"), jobs=1)
    reason = "It is the newest commit before the merge base that touched js/jit and has a build."
    diff = replace(diff, baseline=baseline, baseline_reason=reason, reproduce="triage codediff run")
    return msgspec.json.encode(diff)


def _listing(is_optimized: bool, *, is_changed: bool) -> str:
    """Return a listing. The change keeps bounds checks, and picks a faster multiplication."""
    is_checked = is_changed or not is_optimized
    checks = {"check": _CHECK * is_checked, "failure": _FAILURE * is_checked}
    product = "lea      eax, [rax+4*rax]" if is_changed else "imul     eax, eax, 5"
    bodies = {
        "Arrays:Sum(int[]):int": _LOOP.format(operation="add", **checks),
        "Arrays:Checksum(int[]):int": _LOOP.format(operation="xor", **checks),
        "Layout:Indent(int):int": _SCALING.format(product),
        "Layout:Double(int):int": _SCALING.format("add      eax, eax"),
    }
    return "".join(_method(name, body) for name, body in bodies.items())


def _method(name: str, body: str) -> str:
    lines = [line if line.endswith(":") else f"       {line}" for line in body.splitlines()]
    count = sum(not line.endswith(":") for line in lines)
    score = 1.25 * count + 1.5 * ("imul" in body)
    closing = f"; Total bytes of code {count * 5 // 2}, PerfScore {score:.2f}"
    return "\n".join([f"; Assembly listing for method {name}", "G_M1_IG01:", *lines, closing, ""])
