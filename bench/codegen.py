"""Show that the lanes become vector instructions on other CPUs: python -m bench.codegen.

It recompiles the adders' LLVM code for each target and counts instructions. It measures no speed.
"""

import re
from collections import Counter

import llvmlite.binding as llvm
from numba import types

from fastbin.kernels.by_columns import count_lines

TARGETS = {
    "SSE2": ("x86_64-unknown-linux-gnu", "x86-64", "xmm"),
    "AVX2": ("x86_64-unknown-linux-gnu", "haswell", "ymm"),
    "AVX-512": ("x86_64-unknown-linux-gnu", "icelake-server", "zmm"),
    "AArch64": ("aarch64-unknown-linux-gnu", "neoverse-n1", r"v\d+\.16b"),
}

words = types.CPointer(types.uint64)
signature = (words, types.CPointer(types.uint32), types.int64, words, words)
count_lines.compile(signature)
llvm.initialize_all_targets()
llvm.initialize_all_asmprinters()
for name, (triple, cpu, register) in TARGETS.items():
    machine = llvm.Target.from_triple(triple).create_target_machine(cpu, opt=3)
    module = llvm.parse_assembly(count_lines.inspect_llvm(signature))
    module.triple, module.data_layout = triple, str(machine.target_data)
    logic = re.compile(
        rf"^\s+(v?p?(?:and|x?or|eor|orr|bsl|bi[ctf]|ternlog)\w*)\s.*{register}", re.M
    )
    counts = Counter(logic.findall(machine.emit_assembly(module)))
    print(f"{name:8} {counts.total():4} vector logic instructions: {dict(counts.most_common())}")
