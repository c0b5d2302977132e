// RUN: loop-opt %s --loop-plan-memory | FileCheck %s

!small = memref<17xf32>

loop.routine @plan {
  // A parameter is a tensor of its own. The rest are aligned, each scope apart.
  // CHECK: "w" in parameter :
  // CHECK: "x" in slot at 0
  // CHECK: "y" in slot at 128
  %w = loop.buffer parameter "w" in parameter : !small
  %x = loop.buffer input "x" in slot : !small
  %y = loop.buffer readout "y" in slot : !small

  // Offsets go past 32 bits.
  // CHECK: "" in tape at 0
  // CHECK: "" in tape at 8000000000
  %big = loop.buffer temporary "" in tape : memref<2000000000xf32>
  %after = loop.buffer temporary "" in tape : !small

  // No output overlaps an input of its own kernel, and another phase starts afresh.
  // CHECK: "a" in scratch at 0
  // CHECK: "b" in scratch at 128
  // CHECK: "c" in scratch at 0
  // CHECK: "d" in scratch at 0
  %a = loop.buffer temporary "a" in scratch : !small
  %b = loop.buffer temporary "b" in scratch : !small
  %c = loop.buffer temporary "c" in scratch : !small
  %d = loop.buffer temporary "d" in scratch : !small
  loop.phase step {
    loop.launch @k(%x, %a) : !small, !small
    loop.launch @k(%a, %b) : !small, !small
    loop.launch @k(%b, %c) : !small, !small
    loop.launch @k(%c, %y) : !small, !small
  }
  loop.phase readout {
    loop.fill %d with 0.0 : !small
  }
}
