/* A map for tests of schedules, whose events are named like their facts. */
#ifndef SX_TEST_SCHEDULED_H
#define SX_TEST_SCHEDULED_H
#include "support/analysed.h"

#define SCHEDULE_MAP                                                                               \
    "idle: 0\n"                                                                                    \
    "rules:\n"                                                                                     \
    "- {on: switch, emit: sched.switch, with: {next: next, prev: prev, prev_state: state,\n"       \
    "   next_name: comm, next_priority: prio}}\n"                                                  \
    "- {on: out, emit: sched.out, with: {tid: tid, state: state}}\n"                               \
    "- {on: block, emit: sched.block, with: {tid: tid}}\n"                                         \
    "- {on: wake, emit: sched.wake, with: {tid: tid, target: target, relayed: relayed}}\n"         \
    "- {on: migrate, emit: sched.migrate, with: {tid: tid}}\n"                                     \
    "- {on: fork, emit: thread.create, with: {tid: tid, pid: pid, parent: parent, name: comm,\n"   \
    "   state: wait_cpu}}\n"                                                                       \
    "- {on: name, emit: thread.name, with: {tid: tid, pid: pid, name: comm}}\n"                    \
    "- {on: process, emit: process.name, with: {pid: pid, name: comm}}\n"                          \
    "- {on: exec, emit: thread.exec, with: {tid: tid, old_tid: old}}\n"                            \
    "- {on: exit, emit: thread.exit, with: {tid: tid}}\n"                                          \
    "- {on: free, emit: thread.free, with: {tid: tid}}\n"                                          \
    "- {on: dump, emit: thread.snapshot, with: {tid: tid, pid: pid, ppid: ppid, state: state,\n"   \
    "   name: comm}}\n"                                                                            \
    "- {on: irq, emit: irq.enter, with: {number: n, kind: kind, name: comm}}\n"                    \
    "- {on: reti, emit: irq.exit, with: {number: n, kind: kind}}\n"                                \
    "- {on: raise, emit: irq.raise, with: {number: n, kind: softirq}}\n"                           \
    "- {on: timer, emit: timer.enter}\n"                                                           \
    "- {on: timed, emit: timer.exit}\n"                                                            \
    "- {on: sys, emit: syscall.enter, with: {name: fn, number: n, architecture: arch,\n"           \
    "   compat: compat, tid: tid}}\n"                                                              \
    "- {on: ret, emit: syscall.exit, with: {name: fn, ret: value, tid: tid}}\n"                    \
    "- {on: idle, emit: cpu.idle, with: {state: n}}\n"                                             \
    "- {on: clock, emit: cpu.frequency, with: {hertz: n}}\n"                                       \
    "- {on: enter, emit: call.enter, with: {function: fn}}\n"                                      \
    "- {on: leave, emit: call.exit, with: {function: fn}}\n"

#endif
